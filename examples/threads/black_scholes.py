"""The prices of European options by the Black-Scholes formula, one for each thread."""

import math
from typing import Any

import numpy as np

from smalti import cuda

THREADS = 256
# A Python float is a float64, and would make the arithmetic around it float64 too.
HALF, ONE, ROOT_OF_HALF = np.float32(0.5), np.float32(1), np.float32(math.sqrt(0.5))


@cuda.jit(device=True)
def normal_cdf(x):
    return HALF * math.erfc(-x * ROOT_OF_HALF)


@cuda.jit
def black_scholes_kernel(spots, strikes, years, rate, volatility, calls, puts):
    i = cuda.grid(1)
    if i < calls.size:
        spot, strike, time = spots[i], strikes[i], years[i]
        spread = volatility * math.sqrt(time)
        drift = (rate + HALF * volatility * volatility) * time
        d1 = (math.log(spot / strike) + drift) / spread
        n1, n2 = normal_cdf(d1), normal_cdf(d1 - spread)
        discounted = strike * math.exp(-rate * time)
        calls[i] = spot * n1 - discounted * n2
        puts[i] = discounted * (ONE - n2) - spot * (ONE - n1)


def black_scholes(
    spots: Any,
    strikes: Any,
    years: Any,
    rate: float,
    volatility: float,
    calls: Any,
    puts: Any,
) -> None:
    """Writes the price of each call and each put, in float32."""
    blocks = (calls.shape[0] + THREADS - 1) // THREADS
    market = (np.float32(rate), np.float32(volatility))
    black_scholes_kernel[blocks, THREADS](spots, strikes, years, *market, calls, puts)
