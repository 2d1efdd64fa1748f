import cocotb
from floats import Format, check_fma


@cocotb.test()
async def rounds_the_exact_result_once(dut):
    await check_fma(dut, Format(exponent_bits=8, fraction_bits=7, last=0x7F80, has_infinity=True, nan=0x7FC0))
