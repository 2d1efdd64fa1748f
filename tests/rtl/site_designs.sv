// Small designs of each kind that has a rewrite, in varied styles.
module mac(input signed [7:0] a, b, input signed [31:0] c, output signed [31:0] y);
  assign y = a * b + c;
endmodule
module dot_loop(input [15:0] a, b, output reg [15:0] y);
  always @* begin
    y = 0;
    for (int i = 0; i < 4; i++) y = y + a[4*i +: 4] * b[4*i +: 4];
  end
endmodule
module shift_add(input [7:0] a, b, output reg [15:0] y);
  always @* begin
    y = 0;
    for (int i = 0; i < 8; i++) if (b[i]) y = y + (a << i);
  end
endmodule
module signed_rows(input signed [5:0] a, b, output [11:0] y);
  wire [11:0] wide = 12'(a);
  wire [11:0] row[6];
  for (genvar i = 0; i < 6; i++) assign row[i] = (wide << i) & {12{b[i]}};
  assign y = row[0] + row[1] + row[2] + row[3] + row[4] - row[5];
endmodule
module factor(input [5:0] a, b, c, output [12:0] y);
  assign y = a * b + a * c;
endmodule
module constants(input [7:0] x, output [15:0] p, q, r);
  assign p = x * 45, q = x * 13, r = x * 101;
endmodule
module common(input [7:0] a, b, c, d, output [9:0] p, q);
  assign p = a + c + b, q = b + d + a;
endmodule
module accumulate(input clk, rst, en, clear, input signed [7:0] a, b, output reg signed [23:0] acc);
  always @(posedge clk)
    if (rst) acc <= 0;
    else if (clear) acc <= a * b;
    else if (en) acc <= acc + a * b;
endmodule
module up_down(input clk, en, up, output reg [15:0] n);
  always @(posedge clk) if (en) n <= up ? n + 1 : n - 1;
endmodule
module add_sub(input [15:0] a, b, input sub, output [16:0] y);
  assign y = sub ? a - b : a + b;
endmodule
module pick_sum(input [15:0] a, b, c, d, input [1:0] s, output reg [15:0] y);
  always @*
    case (s)
      0: y = a + b;
      1: y = c + d;
      2: y = a + d + 1;
      3: y = c - b;
    endcase
endmodule
module pick_product(input [5:0] a, b, c, d, input [11:0] e, input s, t, output [11:0] y);
  assign y = s ? e + a * b : t ? e - c * d : a * d;
endmodule
module distance(input [11:0] a, b, output [11:0] y);
  assign y = a > b ? a - b : b - a;
endmodule
module alu(input [15:0] a, b, input [2:0] op, output reg [15:0] y, output zero);
  always @*
    case (op)
      0: y = a + b;
      1: y = a - b;
      2: y = a & b;
      3: y = a | b;
      4: y = a ^ b;
      5: y = ~a;
      6: y = ~(a | b);
      default: y = 0;
    endcase
  assign zero = y == 0;
endmodule
module alu_flags(input [7:0] a, b, input [2:0] op, output reg [7:0] y, output reg carry, overflow);
  always @* begin
    carry = 0;
    overflow = 0;
    case (op)
      0: begin {carry, y} = a + b; overflow = a[7] == b[7] && y[7] != a[7]; end
      1: begin {carry, y} = a - b; overflow = (a[7] ^ b[7]) & (y[7] ^ a[7]); end
      2: y = a & b;
      3: y = a | b;
      4: y = a ^ b;
      5: y = a + 1;
      6: y = a << 1;
      7: y = a >> 1;
    endcase
  end
endmodule
module alu_shifts(input [15:0] a, b, input [3:0] op, output reg [15:0] y);
  always @*
    case (op)
      4'b0000: y = a + b;
      4'b1000: y = a - b;
      4'b0001: y = a << b[3:0];
      4'b0010: y = $signed(a) < $signed(b);
      4'b0011: y = a < b ? 1 : 0;
      4'b0100: y = a ^ b;
      4'b0101: y = a >> b[3:0];
      4'b1101: y = $signed(a) >>> b[3:0];
      4'b0110: y = a | b;
      4'b0111: y = a & b;
      default: y = 0;
    endcase
endmodule
module alu_masks(input [11:0] a, b, input [1:0] op, output [11:0] y);
  wire [3:0] is = 1 << op;
  assign y = {12{is[0]}} & (a + b) | {12{is[1]}} & (a - b) | {12{is[2]}} & a & b | {12{is[3]}} & (a | b);
endmodule
module late_select(input [11:0] a, b, c, x, z, output [11:0] y);
  assign y = (x < z ? a : b) + c;
endmodule
module less(input [15:0] a, b, output y);
  assign y = a < b;
endmodule
module compare(input [15:0] a, b, output lt, eq, gt);
  assign lt = a < b, eq = a == b, gt = a > b;
endmodule
module compare_signed(input [7:0] a, b, output below, lt, ge, ne);
  assign below = a < b, lt = $signed(a) < $signed(b), ge = $signed(b) <= $signed(a), ne = a != b;
endmodule
module compare_bits(input [7:0] a, b, output reg lt, eq, gt);
  always @* begin
    {lt, eq, gt} = 3'b010;
    for (int i = 7; i >= 0; i--) if (eq && a[i] != b[i]) {lt, eq, gt} = {b[i], 1'b0, a[i]};
  end
endmodule
module window(input [15:0] a, output y);
  assign y = a >= 1234 && a < 45678;
endmodule
module monus(input [11:0] a, b, output [11:0] y, output same);
  assign y = a < b ? 0 : a - b, same = a == b;
endmodule
module ripple(input [11:0] a, b, input cin, output [11:0] s, output cout, overflow);
  wire [12:0] c;
  assign c[0] = cin, cout = c[12], overflow = c[12] ^ c[11];
  for (genvar i = 0; i < 12; i++) full_adder fa(a[i], b[i], c[i], s[i], c[i+1]);
endmodule
module full_adder(input a, b, c, output s, co);
  assign s = a ^ b ^ c, co = a & b | a & c | b & c;
endmodule
module borrow_bits(input [7:0] a, b, output reg [7:0] d, output reg borrow);
  always @* begin
    borrow = 0;
    for (int i = 0; i < 8; i++) begin
      d[i] = a[i] ^ b[i] ^ borrow;
      borrow = ~a[i] & b[i] | ~(a[i] ^ b[i]) & borrow;
    end
  end
endmodule
module carry_select(input [15:0] a, b, output [16:0] y);
  wire [8:0] low = a[7:0] + b[7:0], high0 = a[15:8] + b[15:8], high1 = a[15:8] + b[15:8] + 1;
  assign y = {low[8] ? high1 : high0, low[7:0]};
endmodule
module array_bits(input [3:0] a, b, output reg [7:0] y);
  reg c, p;
  always @* begin
    y = 0;
    for (int i = 0; i < 4; i++) begin
      c = 0;
      for (int j = 0; j < 4; j++) begin
        p = a[j] & b[i];
        {c, y[i+j]} = {y[i+j] & p | c & (y[i+j] ^ p), y[i+j] ^ p ^ c};
      end
      y[i+4] = c;
    end
  end
endmodule
module saturate(input signed [11:0] a, b, output [11:0] y);
  wire signed [12:0] s = a + b;
  assign y = s > 2047 ? 2047 : s < -2048 ? -2048 : s;
endmodule
module mux4(input [15:0] a, b, c, d, input [1:0] s, output [15:0] y);
  assign y = s[1] ? (s[0] ? d : c) : (s[0] ? b : a);
endmodule
module mux_bus(input [127:0] bus, input [3:0] s, output [7:0] y);
  assign y = bus[s*8 +: 8];
endmodule
module mux_bit(input [63:0] bus, input [5:0] s, output y);
  assign y = bus[s];
endmodule
module mux_gates(input [7:0] a, b, c, d, input [1:0] s, output [7:0] y);
  for (genvar i = 0; i < 8; i++)
    assign y[i] = a[i] & ~s[1] & ~s[0] | b[i] & ~s[1] & s[0] | c[i] & s[1] & ~s[0] | d[i] & s[1] & s[0];
endmodule
module chain(input [11:0] a, b, c, d, e, input [4:0] r, output [11:0] y);
  assign y = r[0] ? a : r[1] ? b : r[2] ? c : r[3] ? a : r[4] ? d : e;
endmodule
module decode_shift(input [5:0] n, input en, output [63:0] y);
  assign y = en ? 64'd1 << n : 0;
endmodule
module decode_loop(input [6:0] n, output reg [127:0] y);
  always @* for (int i = 0; i < 128; i++) y[i] = n != i;
endmodule
module barrel(input signed [15:0] a, input [3:0] n, output [15:0] y);
  assign y = a >>> n;
endmodule
module rotate(input [15:0] a, input [3:0] n, output [15:0] y);
  assign y = a << n | a >> (16 - n);
endmodule
module both_ways(input [15:0] a, input [4:0] n, input left, output [15:0] y);
  assign y = left ? a << n : a >> n;
endmodule
module cells(input clk, input [11:0] a, b, output [29:0] y);
  for (genvar i = 0; i < 3; i++) one_cell c(clk, a[4*i +: 4], b[4*i +: 4], y[10*i +: 10]);
endmodule
module one_cell(input clk, input [3:0] x, w, output reg [9:0] total);
  always @(posedge clk) total <= total + x * w;
endmodule
module magnitude(input signed [11:0] a, output [11:0] y);
  assign y = a < 0 ? -a : a;
endmodule
module divide(input [7:0] a, input [4:0] b, output [8:0] q, r);
  assign q = a / b, r = a % b;
endmodule
module divide_signed(input signed [4:0] a, input signed [5:0] b, output signed [6:0] q, r);
  assign q = a / b, r = a % b;
endmodule
module divide_by_ten(input [9:0] a, output [6:0] q, output [3:0] r);
  assign q = a / 10, r = a % 10;
endmodule
module long_division(input [7:0] a, b, output reg [7:0] q, output reg [8:0] r);
  always @* begin
    r = 0;
    for (int i = 7; i >= 0; i--) begin
      r = {r[7:0], a[i]};
      q[i] = r >= b;
      if (q[i]) r = r - b;
    end
  end
endmodule
module leading_zeros(input [23:0] x, output reg [4:0] n);
  always @* begin
    n = 24;
    for (int i = 0; i < 24; i++) if (x[i]) n = 23 - i;
  end
endmodule
module encoder(input [15:0] x, output reg [3:0] n, output reg found);
  always @* begin
    {found, n} = 0;
    for (int i = 15; i >= 0; i--) if (x[i] && !found) {found, n} = {1'b1, 4'(i)};
  end
endmodule
module arbiter(input [15:0] request, output [15:0] grant);
  assign grant = request & -request;
endmodule
module long_chain(input [15:0] want, input [127:0] bus, output reg [7:0] y);
  always @* begin
    y = 0;
    for (int i = 0; i < 16; i++) if (want[i]) y = bus[8*i +: 8];
  end
endmodule
module two_results(input clk, s, input [11:0] a, b, c, output reg [11:0] x, y);
  always @(posedge clk) if (s) x <= a + b; else y <= a - c;
endmodule
module decode_case(input [3:0] n, output reg [11:0] y);
  always @*
    case (n)
      0: y = 1;    1: y = 2;    2: y = 4;     3: y = 8;
      4: y = 16;   5: y = 32;   6: y = 64;    7: y = 128;
      8: y = 256;  9: y = 512;  10: y = 1024; 11: y = 2048;
      default: y = 0;
    endcase
endmodule
