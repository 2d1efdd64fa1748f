package kinds;
  typedef enum logic [1:0] {IDLE, BUSY, DONE} state_t;
  typedef struct packed { state_t state; logic [1:0][2:0] pair; } record_t;
endpackage

module typed import kinds::*; #(
  parameter int unsigned W = 3, parameter type T = logic [5:0], parameter real GAIN = 1.5,
  parameter int STEPS [2] = '{1, 2}, parameter string NAME = "a\"b"
) (
  input logic clk, rst_n, input logic [1:0][W-1:0] operands, input logic [2:0] extra [2],
  output T total, output record_t record, output state_t phase, output logic [5:0] both [2]
);
  typedef struct { logic [2:0] low; logic flag; } loose_t;
  loose_t loose;
  logic [5:0] product, unused_by_logic;
  inner u(.*);
  always_comb begin
    loose.low = 3'(operands[0] * extra[1]);
    loose.flag = product > 6'd9;
    foreach (both[i]) both[i] = product * 6'(extra[i]);
  end
  always_ff @(posedge clk or negedge rst_n)
    if (!rst_n) begin
      phase <= IDLE; record <= '0; total <= '0;
    end else begin
      unique case (phase)
        IDLE: phase <= loose.flag ? BUSY : IDLE;
        BUSY: phase <= DONE;
        default: phase <= IDLE;
      endcase
      record.state <= phase;
      record.pair[loose.flag] <= loose.low;
      total <= total * T'(extra[0]) + T'(STEPS[1]);
    end
  assign unused_by_logic = product + 1;
  bounded: assert property (@(posedge clk) unused_by_logic != 63);
endmodule : typed

module inner(input logic [1:0][2:0] operands, output logic [5:0] product);
  assign product = operands[0] * operands[1];
endmodule
