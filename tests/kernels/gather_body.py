import triton
import triton.language as tl


@triton.jit
def gather(out, x, index, n, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.load(x + tl.load(index + at, at < n, 0)), at < n)
