"""All that is known of Temporal. It carries an assignment's number to a worker, and nothing else."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from gatekeeper.core.text import one_line
from gatekeeper.policy.problem import Advice, GateError, Shell

try:
    from temporalio import activity
    from temporalio.client import Client
    from temporalio.common import ActivityIDConflictPolicy, RetryPolicy
    from temporalio.envconfig import ClientConfig
    from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
    from temporalio.service import RPCError, RPCStatusCode
    from temporalio.worker import PollerBehaviorSimpleMaximum, Worker
except ImportError as missing:
    raise GateError(
        "no-temporal",
        "Workers need Temporal's client, and gatekeeper was installed without its workers extra.",
        Advice("Install it, as in:", Shell("pipx inject git-gatekeeper temporalio")),
    ) from missing

_ACTIVITY = "assignment"
_PATIENCE = timedelta(seconds=5)
_SOON = timedelta(seconds=0.5)
_LONGEST = timedelta(days=365)  # the gate keeps each job's own time limit
_BEAT_SECONDS = 1.0

# Given an assignment's number, and an event that is set if the gate cancels it. False: not now.
Taker = Callable[[int, asyncio.Event], Awaitable[bool]]


class Engine:
    def __init__(self, client: Client, address: str, queue: str) -> None:
        self._client, self.address, self._queue = client, address, queue

    @classmethod
    async def connect(cls, address: str, queue: str, identity: str) -> Engine:
        """The namespace, TLS and an API key come from Temporal's own variables and profile."""
        try:
            settings = ClientConfig.load_client_connect_config()
            settings["target_host"] = address
            connecting = Client.connect(**settings, identity=identity)
            client = await asyncio.wait_for(connecting, 2 * _PATIENCE.total_seconds())
        except (RuntimeError, ValueError, OSError) as error:
            raise _unreachable(address, error) from error
        return cls(client, address, queue)

    async def offer(self, number: int, worker: str, lease: float) -> None:
        """Safe to repeat. It is delivered again until a worker has answered, since the claim decides."""
        try:
            await self._client.start_activity(
                _ACTIVITY,
                number,
                id=f"{self._queue}-{number}",
                task_queue=self._queue_of(worker),
                id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                start_to_close_timeout=_LONGEST,
                # A frozen worker's open poll can swallow a delivery, for this long.
                heartbeat_timeout=timedelta(seconds=max(lease / 6, 3 * _BEAT_SECONDS)),
                retry_policy=RetryPolicy(initial_interval=_SOON, backoff_coefficient=1),
                rpc_timeout=_PATIENCE,
            )
        except RPCError as error:
            raise _unreachable(self.address, error) from error

    async def cancel(self, number: int) -> None:
        try:
            await self._client.get_activity_handle(f"{self._queue}-{number}").cancel(rpc_timeout=_PATIENCE)
        except RPCError as error:
            if error.status not in (RPCStatusCode.NOT_FOUND, RPCStatusCode.FAILED_PRECONDITION):  # it is over
                raise _unreachable(self.address, error) from error

    def worker(self, own_queue_of: str, slots: int, take: Taker) -> Worker:
        """Takes from the named worker's own queue, or with no name from the one that all share."""

        @activity.defn(name=_ACTIVITY)
        async def deliver(number: int) -> None:
            cancelled = asyncio.Event()
            taking = asyncio.ensure_future(take(number, cancelled))
            while not taking.done():
                try:
                    await asyncio.wait([taking], timeout=_BEAT_SECONDS)
                    if not taking.done():
                        with suppress(asyncio.QueueFull):  # Temporal is away, and a later beat will do
                            activity.heartbeat()
                except asyncio.CancelledError:
                    # After a timeout or a restart of Temporal the work goes on, for as long as its lease does.
                    if (details := activity.cancellation_details()) and details.cancel_requested:
                        cancelled.set()
            if not taking.result():
                raise ApplicationError("The worker is busy.", category=ApplicationErrorCategory.BENIGN)

        return Worker(
            self._client,
            task_queue=self._queue_of(own_queue_of),
            activities=[deliver],
            max_concurrent_activities=slots,
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
            max_heartbeat_throttle_interval=timedelta(seconds=_BEAT_SECONDS),
        )

    def _queue_of(self, worker: str) -> str:
        return f"{self._queue}-{worker}" if worker else self._queue


def _unreachable(address: str, error: Exception) -> GateError:
    reason = f"Temporal at {address} cannot be used: {one_line(str(error) or 'it does not answer')[:300]}"
    step = "Check that it runs at that address, and the TEMPORAL_* variables for its namespace and TLS."
    return GateError("no-temporal", reason, step)
