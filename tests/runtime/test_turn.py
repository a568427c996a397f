import gc

from agent_core.runtime.turn import Turn
from tests.standins.loopback import until


async def test_a_finished_turn_is_freed_without_waiting_for_the_garbage_collector(one_bot):
    gc.collect()
    gc.disable()
    try:
        await one_bot.ask("calculate 2 + 2")
        await until(lambda: not any(isinstance(each, Turn) for each in gc.get_objects()), 5)
    finally:
        gc.enable()
