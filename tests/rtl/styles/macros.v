`ifndef WIDTH
`define WIDTH 3
`endif
`ifndef OP
`define OP +
`endif
`define PRODUCT(x, y) ((x) * (y))
module macros(input clk, rst, input [`WIDTH-1:0] a, b, output reg [2*`WIDTH-1:0] y, output [`WIDTH-1:0] z);
`ifdef SQUARE
  wire [2*`WIDTH-1:0] p = a * a;
`else
  wire [2*`WIDTH-1:0] p = `PRODUCT(a, b);
`endif
`ifdef ASYNC
  always @(posedge clk or posedge rst)
`else
  always @(posedge clk)
`endif
    if (rst) y <= 0; else y <= p `OP y;
  assign z = a ^ b;
endmodule
