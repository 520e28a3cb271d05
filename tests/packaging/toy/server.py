from affetto_frontend.audio.recordings import read_source
from affetto_server.pipelines.shared.runner import Chunk, Runner
from affetto_spec.pipelines.dualvc2 import WINDOW


class Softer(Runner):
    def run(self, request):
        source = read_source(self.workers, request.inputs)
        for start in range(0, source.length, WINDOW):
            made = self.infer("dualvc2_gain", {"PCM": source.window(start, WINDOW)}, "WAVE")
            yield Chunk(made["WAVE"], start + WINDOW >= source.length)


RUNNER = Softer
