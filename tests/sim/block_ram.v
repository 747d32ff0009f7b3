// A model of RAMB18E1 in the open flow's mode: true dual port, READ_FIRST, with no output register.
// Its initial contents are random.
module block_ram #(
    parameter READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0,
    parameter SRVAL_A = 18'h0, SRVAL_B = 18'h0, WRITE_MODE_A = "", WRITE_MODE_B = "",
    parameter RAM_MODE = "", DOA_REG = 0, DOB_REG = 0
) (
    input CLKARDCLK, CLKBWRCLK, ENARDEN, ENBWREN, RSTRAMARSTRAM, RSTRAMB,
    input REGCEAREGCE, REGCEB, RSTREGARSTREG, RSTREGB,
    input [13:0] ADDRARDADDR, ADDRBWRADDR,
    input [15:0] DIADI, DIBDI,
    input [1:0] DIPADIP, DIPBDIP, WEA,
    input [3:0] WEBWE,
    output reg [15:0] DOADO = 0, DOBDO = 0,
    output reg [1:0] DOPADOP = 0, DOPBDOP = 0
);
  reg data[0:16383];
  reg parity[0:2047];
  integer bit_index;
  initial begin
    if (RAM_MODE != "TDP" || DOA_REG || DOB_REG || WRITE_MODE_A != "READ_FIRST" || WRITE_MODE_B != "READ_FIRST")
      $fatal(1, "only RAM_MODE=TDP with READ_FIRST and no output register is modelled");
    for (bit_index = 0; bit_index < 16384; bit_index = bit_index + 1)
      {parity[bit_index/8], data[bit_index]} = $random;
  end

  function [17:0] read_word(input [13:0] address, input integer width);
    integer data_width, first_bit, i;
    begin
      data_width = width - width / 9;
      first_bit = address / data_width * data_width;
      read_word = 0;
      for (i = 0; i < data_width; i = i + 1) read_word[i] = data[first_bit+i];
      for (i = 0; i < width / 9; i = i + 1) read_word[16+i] = parity[first_bit/8+i];
    end
  endfunction

  task write_word(input [13:0] address, input integer width, input [1:0] enables, input [17:0] value);
    integer data_width, first_bit, i;
    begin
      data_width = width - width / 9;
      first_bit = address / data_width * data_width;
      for (i = 0; i < data_width; i = i + 1) if (enables[i/8]) data[first_bit+i] <= value[i];
      for (i = 0; i < width / 9; i = i + 1) if (enables[i]) parity[first_bit/8+i] <= value[16+i];
    end
  endtask

  always @(posedge CLKARDCLK)
    if (ENARDEN) begin
      if (READ_WIDTH_A)
        {DOPADOP, DOADO} <= RSTRAMARSTRAM ? SRVAL_A : read_word(ADDRARDADDR, READ_WIDTH_A);
      if (WRITE_WIDTH_A && WEA) write_word(ADDRARDADDR, WRITE_WIDTH_A, WEA, {DIPADIP, DIADI});
    end

  always @(posedge CLKBWRCLK)
    if (ENBWREN) begin
      if (READ_WIDTH_B)
        {DOPBDOP, DOBDO} <= RSTRAMB ? SRVAL_B : read_word(ADDRBWRADDR, READ_WIDTH_B);
      if (WRITE_WIDTH_B && WEBWE) write_word(ADDRBWRADDR, WRITE_WIDTH_B, WEBWE[1:0], {DIPBDIP, DIBDI});
    end
endmodule
