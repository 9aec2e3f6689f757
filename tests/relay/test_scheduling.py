import asyncio

from hmsync_relay.scheduling import BATCH_WEIGHT_MAX, ConcurrentScheduler


def halving(batches, weight=1):
    async def halve(numbers):
        batches.append(numbers)
        await asyncio.sleep(0)
        if any(number % 2 for number in numbers):
            raise ValueError("odd")
        return [number // 2 for number in numbers]

    return ConcurrentScheduler().batched(halve, lambda _: weight)


async def test_a_job_never_joins_a_batch_that_has_begun():
    halve = halving(batches := [])
    early = [halve(2), halve(4)]
    await asyncio.sleep(0)
    assert await asyncio.gather(*early, halve(6), halve(8)) == [1, 2, 3, 4]
    assert batches == [[2, 4], [6, 8]]


async def test_heavy_jobs_are_spread_over_batches():
    halve = halving(batches := [], weight=BATCH_WEIGHT_MAX // 2)
    await asyncio.gather(*map(halve, (2, 4, 6)))
    assert batches == [[2, 4], [6]]


async def test_a_job_that_fails_or_is_cancelled_spares_the_others():
    halve = halving([])
    cancelled, odd, even = halve(2), halve(3), halve(4)
    cancelled.cancel()
    assert await even == 2
    assert isinstance(odd.exception(), ValueError)
