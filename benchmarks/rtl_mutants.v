// Designs with state for rtl_mutants.py. Each `*_rewritten` equals its namesake after a reset.

module lock (input clk, input rst, input valid, input [15:0] code, output open, output reg [7:0] tries);
    reg [1:0] state;
    assign open = state == 3;
    always @(posedge clk)
        if (rst) begin
            state <= 0;
            tries <= 0;
        end else if (valid) begin
            case (state)
                0: state <= code[1:0] == 2 ? 1 : 0;
                1: state <= code[1:0] != 1 ? 2 : 0;
                2: state <= code[15] ^ code[0] ? 3 : 1;
                3: state <= 0;
            endcase
            tries <= state == 3 ? 0 : tries + 1;
        end
endmodule

module lock_rewritten (input clk, input rst, input valid, input [15:0] code, output open, output reg [7:0] tries);
    reg idle, first, second, third;
    wire one = code[0] & ~code[1];
    wire two = code[1] & ~code[0];
    wire odd = code[15] ^ code[0];
    assign open = third;
    always @(posedge clk)
        if (rst) begin
            idle <= 1;
            first <= 0;
            second <= 0;
            third <= 0;
            tries <= 0;
        end else if (valid) begin
            idle <= third | (idle & ~two) | (first & one);
            first <= (idle & two) | (second & ~odd);
            second <= first & ~one;
            third <= second & odd;
            tries <= third ? 0 : tries + 1;
        end
endmodule

module filter (input clk, input rst, input valid, input [7:0] a, input [7:0] b, input [7:0] c, output reg [15:0] y);
    reg [7:0] p, q, r;
    always @(posedge clk or posedge rst)
        if (rst) begin
            p <= 0;
            q <= 0;
            r <= 0;
            y <= 0;
        end else if (valid) begin
            p <= a;
            q <= b;
            r <= c;
            y <= y - (y >> 2) + p * q + (r ^ (r >> 1));
        end
endmodule

module filter_rewritten (input clk, input rst, input valid, input [7:0] a, input [7:0] b, input [7:0] c, output reg [15:0] y);
    reg [15:0] product;
    reg [7:0] gray;
    always @(posedge clk or posedge rst)
        if (rst) begin
            product <= 0;
            gray <= 0;
            y <= 0;
        end else if (valid) begin
            product <= a * b;
            gray <= c ^ (c >> 1);
            y <= y - (y >> 2) + product + gray;
        end
endmodule

module queue (input clk, input rst, input push, input pop, input [23:0] data, output [23:0] head, output full);
    reg [23:0] words [0:3];
    reg [1:0] front, back;
    reg [2:0] count;
    wire empty = count == 0;
    wire pushed = push & ~full;
    wire popped = pop & ~empty;
    assign full = count == 4;
    assign head = empty ? 0 : words[front];
    always @(posedge clk) if (pushed) words[back] <= data;
    always @(posedge clk)
        if (rst) begin
            front <= 0;
            back <= 0;
            count <= 0;
        end else begin
            back <= back + pushed;
            front <= front + popped;
            count <= count + pushed - popped;
        end
endmodule

module phases (input clk, input rst, input [11:0] a, input [11:0] b, output [11:0] y);
    reg [11:0] early, late;
    reg seen;
    assign y = seen ? late - early : 0;
    always @(posedge clk) early <= (a & b) + (a >> 3);
    always @(negedge clk) late <= early ^ (early << 1) | 5;
    always @(posedge clk or posedge rst)
        if (rst) seen <= 0;
        else seen <= seen | (a > b);
endmodule
