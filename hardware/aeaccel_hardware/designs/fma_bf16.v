// Fused multiply-add in bfloat16: y = a * b + c, rounded once, to nearest with ties to even.
// Subnormals, signed zeros and infinities follow IEEE 754, and overflow gives infinity.
// A NaN operand, 0 * infinity and infinity - infinity all give the NaN 16'h7FC0. There are no flags.
module fma_bf16 (
    input  wire [15:0] a,
    input  wire [15:0] b,
    input  wire [15:0] c,
    output wire [15:0] y
);
    // Unpack. A subnormal has exponent 1 and no hidden bit.
    wire [7:0] a_sig = {|a[14:7], a[6:0]};
    wire [7:0] b_sig = {|b[14:7], b[6:0]};
    wire [7:0] c_sig = {|c[14:7], c[6:0]};
    wire [7:0] a_exp = a_sig[7] ? a[14:7] : 8'd1;
    wire [7:0] b_exp = b_sig[7] ? b[14:7] : 8'd1;
    wire [7:0] c_exp = c_sig[7] ? c[14:7] : 8'd1;

    wire [15:0] product = a_sig * b_sig;
    wire p_sign = a[15] ^ b[15];
    wire p_zero = a[14:0] == 0 || b[14:0] == 0;
    wire subtract = p_sign != c[15];

    // Align in a window of 29 bits, whose lowest is sticky. The product stays in bits 18 to 3.
    // The addend starts at the top, and moves right. `top_exp` is the exponent of bit 28.
    wire signed [9:0] p_exp = a_exp + b_exp - 10'd116;
    wire signed [9:0] distance = p_exp - c_exp;
    wire c_on_top = p_zero || distance < 0;
    wire [8:0] top_exp = c_on_top ? {1'b0, c_exp} : p_exp[8:0];
    wire [4:0] c_shift = c_on_top ? 5'd0 : distance > 28 ? 5'd28 : distance[4:0];
    wire [35:0] c_moved = {c_sig, 28'b0} >> c_shift;
    wire [28:0] c_term = {c_moved[35:8], |c_moved[7:0]};
    wire [28:0] p_term = {10'b0, product, 3'b0};

    // Add.
    wire [29:0] total = subtract ? c_term - p_term : c_term + p_term;
    wire [28:0] magnitude = total[29] ? -total[28:0] : total[28:0];
    wire sign = magnitude == 0 ? p_sign & c[15] : c[15] ^ total[29];

    // Normalise, but not below exponent 1.
    reg [4:0] zeros;
    integer i;
    always @* begin
        zeros = 5'd29;
        for (i = 0; i < 29; i = i + 1)
            if (magnitude[i]) zeros = 28 - i;
    end
    wire [4:0] shift = zeros < top_exp ? zeros : top_exp[4:0] - 5'd1;
    wire [28:0] normal = magnitude << shift;
    wire [8:0] exponent = normal[28] ? top_exp - shift : 9'd0;

    // Round. A carry out of the fraction raises the exponent.
    wire round_up = normal[20] && (normal[21] || |normal[19:0]);
    wire [15:0] rounded = {exponent, normal[27:21]} + round_up;
    wire overflow = rounded[15:7] >= 255;

    // Special values.
    wire p_inf = &a[14:7] || &b[14:7];
    wire c_inf = &c[14:7];
    wire nan_in = (&a[14:7] && |a[6:0]) || (&b[14:7] && |b[6:0]) || (&c[14:7] && |c[6:0]);
    wire invalid = p_inf && (p_zero || (c_inf && subtract));

    assign y = nan_in || invalid ? 16'h7FC0
             : p_inf             ? {p_sign, 15'h7F80}
             : c_inf             ? c
             : overflow          ? {sign, 15'h7F80}
             :                     {sign, rounded[14:0]};
endmodule
