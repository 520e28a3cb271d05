"""Speech from Affetto with nothing but `pip install 'tritonclient[grpc]'`.

Usage: python stock_client.py HOST:PORT TEXT
"""

import queue
import sys

import numpy as np
import tritonclient.grpc as triton

url, text = sys.argv[1:]
# Without this, gRPC's default limit of 4 MB refuses about 47 s of audio or more.
client = triton.InferenceServerClient(url, channel_args=[("grpc.max_receive_message_length", -1)])
inputs = [triton.InferInput("TEXT", [1], "BYTES")]
inputs[0].set_data_from_numpy(np.array([text.encode()], dtype=object))

whole = client.infer("dets", inputs)
print("whole:", whole.as_numpy("AUDIO").size, "samples at", whole.as_numpy("SAMPLE_RATE")[0], "Hz")

responses = queue.Queue()
client.start_stream(lambda result, error: responses.put(error or result))
client.async_stream_infer("dets_stream", inputs)
last = False
while not last:
    response = responses.get(timeout=60)
    if isinstance(response, Exception):
        raise response
    print("chunk:", response.as_numpy("AUDIO").size, "samples")
    last = response.get_response().parameters["triton_final_response"].bool_param
client.stop_stream(cancel_requests=True)
