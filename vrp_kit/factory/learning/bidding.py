"""A crew for shops of any size.

Among sixteen machines that take turns by rota, most must wait until the right one comes, and a
policy that has learned to wait also waits when it should not. So here the machines bid for the
first turn, and the masks take away the waits and claims that seldom help.
"""

from vrp_kit.factory.learning.crew import Crew, View
from vrp_kit.factory.learning.job_shops import JobShopOutlook, loads_left, time_unit
from vrp_kit.factory.learning.observations import Candidate, Outlook
from vrp_kit.factory.simulation.shop import Part, Shop, Unit, Vehicle, Workstation
from vrp_kit.factory.solvers.estimates import backlog


class BiddingCrew(Crew):
    critic_sees_operations = False  # on a large floor they are most of its graph, and its time
    vehicles_may_wait = False

    def __init__(self, shop: Shop, view: View, seed: int) -> None:
        super().__init__(shop, view, seed)
        self.loads = loads_left(shop)
        self.trips_before = 0  # that were waiting before this step's claims

    def outlook(self, agent: Unit | None = None) -> Outlook:
        shop = self.shop
        if shop.floor:
            return super().outlook(agent)
        no_repairs = [[0]] * len(shop.machines)
        return JobShopOutlook(
            shop, self.transport, no_repairs, self.passed, agent, time_unit(shop), loads=self.loads
        )

    def rank(self, outlook: Outlook, candidate: Candidate) -> tuple[float, ...]:
        """First a part that needs no trip, then the least time wasted, then the most work left."""
        part, station, empty_run, *_ = candidate
        slower = part.options[station] - min(part.options.values())
        waste = empty_run + outlook.detour(part, station) + slower
        return self.shop.needs_trip(part, station), waste, -part.order.work_from[part.done]

    def machines_in_turn(self) -> list[Workstation]:
        """Each machine bids the rank of its best candidate."""
        self.trips_before = len(self.shop.waiting_trips())
        claims = {x: parts for x in self.shop.machines if (parts := self.claimable(x))}
        if len(claims) < 2:
            return list(claims)
        outlook = self.outlook()

        def bid(machine: Workstation) -> tuple[float, ...]:
            candidates = [outlook.candidate(part, machine.id) for part in claims[machine]]
            return min(self.rank(outlook, candidate) for candidate in candidates)

        return sorted(claims, key=bid)

    def vehicles_in_turn(self) -> list[Vehicle]:
        """The one that is nearest to a waiting part starts."""
        shop = self.shop
        ways = [shop.steps_to[part.at] for part in shop.waiting_trips()]

        def empty_run(vehicle: Vehicle) -> int:
            return min([steps[vehicle.cell] for steps in ways], default=0)

        return sorted(shop.idle_vehicles(), key=empty_run)

    def claimable(self, machine: Workstation) -> list[Part]:
        """A step adds one trip at most for each idle vehicle. With no floor, nothing queues."""
        shop = self.shop
        parts = super().claimable(machine)
        if shop.floor is None and backlog(machine):
            return [part for part in parts if part.order.urgent]
        if parts and len(shop.waiting_trips()) - self.trips_before >= len(shop.idle_vehicles()):
            return [part for part in parts if not shop.needs_trip(part, machine.id)]
        return parts
