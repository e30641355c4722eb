"""`streambayes worker`"""

import gc
import os
import signal
from contextlib import ExitStack

from streambayes.cli import cluster, options


@options.takes(options.SERVICE | cluster.ALL)
def command(*, flags: options.Flags) -> None:
    """Run the service on Kafka, with each reading answered and learned exactly once.

    It reads NAME.readings and writes NAME.predictions, NAME.metrics and NAME.dead-letters. Its state is in NAME.state.
    Start more workers under the same name to share the partitions. SIGTERM or Ctrl-C stops it cleanly.
    """
    from streambayes.service.settings import ServiceSettings
    from streambayes.transports.kafka.logs import log_as_json
    from streambayes.transports.kafka.settings import KafkaSettings

    service, kafka = options.settings(ServiceSettings, flags), options.settings(KafkaSettings, flags)
    log_as_json()
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # Until it joins the group there is nothing to finish.

    from streambayes.transports.kafka.worker import Worker

    with ExitStack() as stack:
        worker = Worker(kafka, service, service.starting_models())
        if service.http:
            from streambayes.monitor.server import serve

            worker.beat = stack.enter_context(serve(service.http)).beat
        worker.prepare()
        gc.freeze()  # The collector need not walk the compiler's objects again and again.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: worker.stop())
        worker.run()
