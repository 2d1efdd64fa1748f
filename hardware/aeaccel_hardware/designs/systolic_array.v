// A weight-stationary systolic array that multiplies a stream of vectors by an N x N matrix.
// Hold `load` for N cycles to shift the matrix in, last row first. Then give element r of a vector
// on lane r of `act_in` in cycle t + r. Element c of its result is on lane c of `sum_out` in cycle
// t + N + 1 + c. Lane 0 is in the lowest bits.
module systolic_array #(
    parameter N = 4,
    parameter WIDTH = 8,
    parameter ACC_WIDTH = 32
) (
    input  wire                   clk,
    input  wire                   rst,
    input  wire                   load,
    input  wire [N*WIDTH-1:0]     weight_in,
    input  wire [N*WIDTH-1:0]     act_in,
    output wire [N*ACC_WIDTH-1:0] sum_out
);
    wire [WIDTH-1:0]     weight [0:N][0:N-1];
    wire [WIDTH-1:0]     act    [0:N-1][0:N];
    wire [ACC_WIDTH-1:0] sum    [0:N][0:N-1];

    genvar r, c;
    generate
        for (c = 0; c < N; c = c + 1) begin : lane
            assign weight[0][c] = weight_in[c*WIDTH +: WIDTH];
            assign act[c][0] = act_in[c*WIDTH +: WIDTH];
            assign sum[0][c] = 0;
            assign sum_out[c*ACC_WIDTH +: ACC_WIDTH] = sum[N][c];
        end

        for (r = 0; r < N; r = r + 1) begin : row
            for (c = 0; c < N; c = c + 1) begin : column
                systolic_cell #(.WIDTH(WIDTH), .ACC_WIDTH(ACC_WIDTH)) pe (
                    .clk(clk),
                    .rst(rst),
                    .load(load),
                    .weight_in(weight[r][c]),
                    .act_in(act[r][c]),
                    .sum_in(sum[r][c]),
                    .weight_out(weight[r+1][c]),
                    .act_out(act[r][c+1]),
                    .sum_out(sum[r+1][c])
                );
            end
        end
    endgenerate
endmodule
