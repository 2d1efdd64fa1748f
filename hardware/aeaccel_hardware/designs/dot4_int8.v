// Dot product of two vectors of four signed elements. Element 0 is in the lowest bits.
// The output is just wide enough for the largest sum, 4 * (-128 * -128).
module dot4_int8 #(
    parameter WIDTH = 8
) (
    input  wire        [4*WIDTH-1:0] a,
    input  wire        [4*WIDTH-1:0] b,
    output wire signed [2*WIDTH+1:0] y
);
    wire signed [WIDTH-1:0] a0, a1, a2, a3;
    wire signed [WIDTH-1:0] b0, b1, b2, b3;

    assign {a3, a2, a1, a0} = a;
    assign {b3, b2, b1, b0} = b;
    assign y = a0 * b0 + a1 * b1 + a2 * b2 + a3 * b3;
endmodule
