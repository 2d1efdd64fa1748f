// One cell of a weight-stationary systolic array, in two pipeline stages: multiply, then add.
// Activations move east and partial sums south, one cell a cycle. While `load` is high, so do
// the weights, southwards. An activation meets the `sum_in` of the cycle after its own.
module systolic_cell #(
    parameter WIDTH = 8,
    parameter ACC_WIDTH = 32
) (
    input  wire                        clk,
    input  wire                        rst,
    input  wire                        load,
    input  wire signed [WIDTH-1:0]     weight_in,
    input  wire signed [WIDTH-1:0]     act_in,
    input  wire signed [ACC_WIDTH-1:0] sum_in,
    output reg  signed [WIDTH-1:0]     weight_out,
    output reg  signed [WIDTH-1:0]     act_out,
    output reg  signed [ACC_WIDTH-1:0] sum_out
);
    reg signed [2*WIDTH-1:0] product;

    always @(posedge clk) begin
        if (rst) begin
            weight_out <= 0;
            act_out    <= 0;
            product    <= 0;
            sum_out    <= 0;
        end else begin
            if (load) weight_out <= weight_in;
            act_out <= act_in;
            product <= act_in * weight_out;
            sum_out <= sum_in + product;
        end
    end
endmodule
