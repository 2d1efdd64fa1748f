"""What the benches share. They touch ports only, so they also run on a rewritten design or a netlist."""

from cocotb.triggers import Timer


def corners(width):
    """As signed numbers."""
    top = 1 << width - 1
    return [0, 1, -1, top - 1, -top, 1 - top]


def draw(rng, width):
    """A signed number, which one time in four is a corner."""
    return rng.choice(corners(width)) if rng.random() < 0.25 else rng.getrandbits(width) - (1 << width - 1)


def pack(elements, width):
    return sum((element % (1 << width)) << index * width for index, element in enumerate(elements))


async def drive(dut, **inputs):
    for name, value in inputs.items():
        port = dut[name]
        port.value = value % (1 << len(port))
    await Timer(1, "ns")


async def cycle(dut, **inputs):
    """Set the inputs while the clock is low, then raise it."""
    await drive(dut, clk=0, **inputs)
    await drive(dut, clk=1)


def expect(dut, when, **outputs):
    """Bits are compared as text, so that x and z fail."""
    for name, value in outputs.items():
        port = dut[name]
        wanted, got = f"{value % (1 << len(port)):0{len(port)}b}", str(port.value)
        if got != wanted:
            raise AssertionError(f"{when}: {name} is {got}, and should be {wanted}")
