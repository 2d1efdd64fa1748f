module old_ports(clk, rst_n, a, \b.in , y, q, r, k);
  parameter W = 3;
  localparam H = 2*W;
  input clk, rst_n;
  input [0:W-1] a;
  input [W+3:4] \b.in ;
  output [H-1:0] y;
  output [1:H] q;
  output [H-1:0] r, k;
  reg [1:H] q;
  reg [H-1:0] r, k, \odd+name ;
  wire [H-1:0] y = a * \b.in , spare = a;
  wire [H-1:0] seen = q;
  integer i, n;
  function [H-1:0] twice(input [H-1:0] x);
    twice = x * a[0:1];
  endfunction
  and gate(both, a[0], \b.in [4]);
  initial \odd+name = 5;
  always @(negedge clk or negedge rst_n)
    if (!rst_n) begin q <= 1; \odd+name <= 5; end
    else begin q <= seen + twice(\odd+name ); if (both) \odd+name <= y; end
  always @* begin
    n = 0;
    for (i = 0; i < W; i = i + 1) n = n + a[i];
    r = n[1:0] * \b.in ;
    k = 7;
  end
endmodule
