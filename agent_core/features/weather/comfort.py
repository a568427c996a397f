"""How weather feels to a person."""

from agent_core.tools.context import Comfort, Conditions


def verdicts(conditions: Conditions, comfort: Comfort) -> tuple[str, ...]:
    """Those of cold, hot, cloudy and windy that hold. Each is also the name of its limit in `Comfort`."""
    temperature, cloud, wind = conditions.temperature, conditions.cloud, conditions.wind
    holds = {
        "cold": temperature is not None and temperature < comfort.cold,
        "hot": temperature is not None and temperature > comfort.hot,
        "cloudy": cloud is not None and cloud > comfort.cloudy,
        "windy": wind is not None and wind > comfort.windy,
    }
    return tuple(verdict for verdict, held in holds.items() if held)
