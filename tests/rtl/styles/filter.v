module filter #(parameter TAPS = 3) (input clk, en, input [1:0] x, at, output reg [4:0] y, output [3:0] z, w);
  reg [1:0] line [1:TAPS];
  reg [2:1] table_ [7:4];
  reg [4:0] sum;
  integer i;
  always @(posedge clk) if (en) begin
    sum = 0;
    for (i = 1; i <= TAPS; i = i + 1) sum = sum + line[i] * (i + 2);
    for (i = TAPS; i > 1; i = i - 1) line[i] <= line[i-1];
    line[1] <= x;
    y <= sum;
  end
  always @(posedge clk) table_[{1'b1, at}] <= x;
  assign z = table_[{1'b1, ~at}] * x;
  store u(.clk(clk), .at(at), .x(x), .y(w));
endmodule

module store(input clk, input [1:0] at, x, output [3:0] y);
  reg [3:0] words [0:3];
  always @(posedge clk) words[at] <= x * at;
  assign y = words[x];
endmodule
