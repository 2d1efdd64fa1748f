module grid(input logic clk, load, i, j, input logic signed [1:0] x, output logic signed [3:0] y, output logic [3:0] z);
  logic signed [1:0] weights [2][3:2];
  logic [1:0] held;
  enum logic [1:0] {FILL, RUN} mode;
  function automatic logic [3:0] scaled(input logic [1:0] value);
    return value * held;
  endfunction
  always_ff @(posedge clk) begin
    mode <= load ? FILL : RUN;
    if (mode == FILL) weights[i][{1'b1, j}] <= x;
    y <= weights[0][2] * x + weights[1][3] * weights[j][2];
  end
  always_ff @(posedge clk) held <= x;
  assign z = scaled(x);
endmodule
