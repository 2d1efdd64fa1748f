// Fused multiply-add in FP8 E4M3: y = a * b + c, rounded once, to nearest with ties to even.
// The format has bias 7, subnormals, signed zeros and no infinities; S.1111.111 is NaN.
// Overflow saturates at +-448, and a NaN operand gives the NaN 8'h7F. There are no flags.
module fma_fp8 (
    input  wire [7:0] a,
    input  wire [7:0] b,
    input  wire [7:0] c,
    output wire [7:0] y
);
    // Unpack. A subnormal has exponent 1 and no hidden bit.
    wire [3:0] a_sig = {|a[6:3], a[2:0]};
    wire [3:0] b_sig = {|b[6:3], b[2:0]};
    wire [3:0] c_sig = {|c[6:3], c[2:0]};
    wire [3:0] a_exp = a_sig[3] ? a[6:3] : 4'd1;
    wire [3:0] b_exp = b_sig[3] ? b[6:3] : 4'd1;
    wire [3:0] c_exp = c_sig[3] ? c[6:3] : 4'd1;

    wire [7:0] product = a_sig * b_sig;
    wire p_sign = a[7] ^ b[7];

    // The range is small enough to add exactly, in fixed point with a unit of 2^-18.
    wire [4:0] p_shift = a_exp + b_exp - 5'd2;
    wire [35:0] p_term = product << p_shift;
    wire [35:0] c_term = {c_sig, 8'b0} << c_exp;
    wire [36:0] total = p_sign != c[7] ? c_term - p_term : c_term + p_term;
    wire [35:0] magnitude = total[36] ? -total[35:0] : total[35:0];
    wire sign = magnitude == 0 ? p_sign & c[7] : c[7] ^ total[36];

    // Normalise, but not below bit 12, which is the smallest normal number.
    reg [4:0] shift;
    integer i;
    always @* begin
        shift = 5'd23;
        for (i = 13; i < 36; i = i + 1)
            if (magnitude[i]) shift = 35 - i;
    end
    wire [35:0] normal = magnitude << shift;
    wire [4:0] exponent = normal[35] ? 5'd24 - shift : 5'd0;

    // Round. A carry out of the fraction raises the exponent.
    wire round_up = normal[31] && (normal[32] || |normal[30:0]);
    wire [7:0] rounded = {exponent, normal[34:32]} + round_up;

    wire nan = &a[6:0] || &b[6:0] || &c[6:0];
    assign y = nan ? 8'h7F : {sign, rounded > 8'h7E ? 7'h7E : rounded[6:0]};
endmodule
