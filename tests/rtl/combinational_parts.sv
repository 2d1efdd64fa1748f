// Arithmetic as people write it, with none of the names that the pack's own generator gives.

// KIND 0: `+`; 1: Kogge-Stone; 2: carry select; 3: conditional sum.
module adder #(parameter W = 16, KIND = 1) (input [W-1:0] x, y, output logic [W-1:0] s);
  logic [W-1:0] g, p, s0, s1, c0, c1;
  logic [4:0] low, high;
  logic carry;
  wire [W+3:0] xx = x, yy = y;
  logic [W+3:0] blocks;
  if (KIND == 0) assign s = x + y;
  if (KIND == 1) always_comb begin
    g = x & y;
    p = x ^ y;
    for (int d = 1; d < W; d *= 2) begin
      g = g | p & (g << d);
      p = p & (p << d);
    end
    s = x ^ y ^ (g << 1);
  end
  if (KIND == 2) always_comb begin
    carry = 0;
    blocks = 0;
    for (int i = 0; i < W; i += 4) begin
      low = xx[i+:4] + yy[i+:4];
      high = xx[i+:4] + yy[i+:4] + 5'd1;
      {carry, blocks[i+:4]} = carry ? high : low;
    end
    s = blocks[W-1:0];
  end
  if (KIND == 3) always_comb begin
    {s0, s1, c0, c1} = {x ^ y, ~(x ^ y), x & y, x | y};
    for (int d = 1; d < W; d *= 2)
      for (int i = 0; i < W; i++)
        if (i & d) begin
          {s0[i], s1[i]} = {c0[i/d*d-1] ? s1[i] : s0[i], c1[i/d*d-1] ? s1[i] : s0[i]};
          {c0[i], c1[i]} = {c0[i/d*d-1] ? c1[i] : c0[i], c1[i/d*d-1] ? c1[i] : c0[i]};
        end
    s = s0;
  end
endmodule

// Signed a * b + c, as two words to add. The first row takes `in_row`, and the first cell `in_tree`, as faults.
module tree #(parameter N = 8, W = 32, BOOTH = 1, FOUR_TO_TWO = 0) (
    input signed [N-1:0] a, b, input [W-1:0] c, input in_row, in_tree, output logic [W-1:0] x, y);
  localparam ROWS = (BOOTH ? N / 2 : N) + 2;
  wire signed [W-1:0] wide = a;
  wire [N:0] digits = {b, 1'b0};
  logic [W-1:0] rows[4*ROWS], ones, u, v, w, z, t, side;
  always_comb begin
    automatic int head = 0, tail = ROWS;
    for (int i = 0; i < 4 * ROWS; i++) rows[i] = 0;
    {ones, u, v, w, z, t, side} = 0;
    for (int i = 0; i < ROWS - 2; i++)
      if (BOOTH) begin
        case (digits[2*i+:3])
          1, 2: u = wide;
          3: u = wide << 1;
          4: u = ~(wide << 1);
          5, 6: u = ~wide;
          default: u = 0;
        endcase
        rows[i] = u << 2 * i;
        ones[2*i] = digits[2*i+2] & ~&digits[2*i+:2];
      end else begin
        rows[i] = ((i == N - 1 ? ~wide : wide) & {W{b[i]}}) << i;
        ones[N-1] = b[N-1];
      end
    rows[0][2] ^= in_row;
    rows[ROWS-2] = ones;
    rows[ROWS-1] = c;
    for (int left = ROWS; left > 2; left -= FOUR_TO_TWO && left > 3 ? 2 : 1) begin
      {u, v, w, z} = {rows[head], rows[head+1], rows[head+2], rows[head+3]};
      if (FOUR_TO_TWO && left > 3) begin
        t = (u ^ v) ^ (w ^ z);
        side = ((u ^ v) & w | ~(u ^ v) & u) << 1;
        rows[tail] = t ^ side;
        rows[tail+1] = (t & side | ~t & z) << 1;
        head += 4;
      end else begin
        rows[tail] = u ^ v ^ w;
        rows[tail+1] = (u & v | u & w | v & w) << 1;
        head += 3;
      end
      if (tail == ROWS) rows[tail+1][3] ^= in_tree;
      tail += 2;
    end
    {x, y} = {rows[head], rows[head+1]};
  end
endmodule

module mac #(parameter N = 8, W = 32, BOOTH = 1, FOUR_TO_TWO = 0, KIND = 1) (
    input [N-1:0] a, b, input [W-1:0] c, output [W-1:0] s);
  wire [W-1:0] x, y;
  tree #(N, W, BOOTH, FOUR_TO_TWO) rows (a, b, c, 1'b0, 1'b0, x, y);
  adder #(W, KIND) last (x, y, s);
endmodule
