import cocotb
from floats import Format, check_fma


@cocotb.test()
async def rounds_the_exact_result_once(dut):
    await check_fma(dut, Format(exponent_bits=4, fraction_bits=3, last=0x7E, has_infinity=False, nan=0x7F))
