`default_nettype none
// Größe: offsets count characters, not bytes. ✓
module accumulator #(parameter W = 3, parameter MODE = "sum") (
    input wire clk, rst, en,
    input wire signed [W-1:0] a, b,
    output reg signed [2*W+1:0] acc,
    output reg valid
);
    // One cycle later. ✓
    always @(posedge clk) valid <= en;  // untouched

    // Accumulate.
    always @(posedge clk)
        if (rst) acc <= 0;
        else if (en) acc <= acc + a*b;
endmodule
`default_nettype wire
