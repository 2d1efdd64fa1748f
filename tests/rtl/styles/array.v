module array #(parameter N = 4) (input clk, rst, input [2*N-1:0] left, top, output [5*N*N-1:0] sums);
  wire [1:0] across [0:N-1][0:N];
  wire [1:0] down [0:N][0:N-1];
  genvar i, j;
  generate
    for (i = 0; i < N; i = i + 1) begin : edges
      assign across[i][0] = left[2*i +: 2];
      assign down[0][i] = top[2*i +: 2];
    end
    for (i = 0; i < N; i = i + 1) begin : row
      for (j = 0; j < N; j = j + 1) begin : col
        pe u(clk, rst, across[i][j], down[i][j], across[i][j+1], down[i+1][j], sums[5*(N*i+j) +: 5]);
      end
    end
  endgenerate
endmodule

module pe(input clk, rst, input [1:0] a, b, output reg [1:0] a_out, b_out, output [4:0] sum);
  reg [4:0] acc = 3;
  assign sum = acc;
  always @(posedge clk) begin
    a_out <= a;
    b_out <= b;
    acc <= rst ? 5'd0 : acc + a * b;
  end
endmodule
