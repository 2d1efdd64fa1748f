// Plays a file of input vectors into the design, one for each rising edge of `tick`, and writes the
// outputs that each had settled to. The simulator never sees an expected value.
`timescale 1ns / 1ps
`default_nettype wire
module aeaccel_harness (
    input  wire tick /*verilator public_flat_rw*/,
    output reg  done /*verilator public_flat_rd*/ = 0
);
    reg  [{input_bits}:0] stimulus [0:{steps} - 1];
    reg  [{input_bits}:0] inputs;
    wire [{output_bits} - 1:0] outputs;
    integer step = 0, trace;

    initial begin
        $readmemb("{stimulus}", stimulus);
        trace = $fopen("{trace}", "w");
    end

    always @(posedge tick) if (!done) begin
        if (step > 0) $fwrite(trace, "%b", outputs);
        if (step < {steps}) inputs <= stimulus[step];
        else begin
            $fclose(trace);
            done <= 1;
        end
        step <= step + 1;
    end

{instances}
endmodule
