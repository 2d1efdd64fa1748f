module plain(input [3:0] a, b, input [7:0] c, output [7:0] y, output z); assign y = a*b + c; assign z = ^c; endmodule
