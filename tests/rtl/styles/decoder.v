module decoder(input [2:0] op, input [3:0] a, b, output reg [3:0] y, output reg [3:0] scaled, output [4:0] carry);
  reg [3:0] factor;
  always @* begin
    case (op)
      0: y = a * b;
      1, 2: y = a >> b[1:0];
      3: y = $signed(a) >>> b;
      4: y = {3'b0, $signed(a) < $signed(b)};
      5: y = {3'b0, a[b[1:0]]};
      default: y = a - b;
    endcase
    case (op)
      0: factor = 1; 1: factor = 5; 2: factor = 7; 3: factor = 2;
      4: factor = 9; 5: factor = 3; 6: factor = 0; 7: factor = 11;
    endcase
    casez (b)
      4'b1???: scaled = a * factor;
      4'b01??: scaled = a;
      4'b001?: scaled = ~a;
      default: scaled = 0;
    endcase
  end
  assign carry = {(a * 4'd3) | (b & carry[3:0]), op[0]};
endmodule
