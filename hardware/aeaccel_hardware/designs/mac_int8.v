// Signed multiply-accumulate: y = a * b + c. The sum wraps on overflow.
module mac_int8 #(
    parameter WIDTH = 8,
    parameter ACC_WIDTH = 32
) (
    input  wire signed [WIDTH-1:0]     a,
    input  wire signed [WIDTH-1:0]     b,
    input  wire signed [ACC_WIDTH-1:0] c,
    output wire signed [ACC_WIDTH-1:0] y
);
    assign y = a * b + c;
endmodule
