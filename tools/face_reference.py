"""Prints what the makers' runtimes find on the sample portrait, for src/face/tests.rs.

It needs mediapipe 0.10.21 and ai-edge-litert from PyPI.
"""

import subprocess
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from google.protobuf import text_format
from mediapipe.framework import calculator_pb2
from mediapipe.framework.formats import rect_pb2
from mediapipe.python.solution_base import SolutionBase
from mediapipe.python.solutions import face_mesh  # noqa: F401 (It registers the calculators' options.)

CHECKOUT = Path(__file__).resolve().parent.parent
# None is of the eyes, which MediaPipe refines and the plugin does not.
LANDMARKS = [1, 10, 21, 152, 234, 356, 0, 13, 14, 17, 78, 308]
GRAPH = """
input_stream: "image" input_stream: "roi" output_stream: "landmarks"
node {
  calculator: "FaceLandmarkCpu" input_side_packet: "WITH_ATTENTION:attention"
  input_stream: "IMAGE:image" input_stream: "ROI:roi" output_stream: "LANDMARKS:landmarks"
}"""


def main() -> None:
    pipeline = (
        "filesrc location=samples/astronaut.jpg ! jpegdec ! videoconvert ! video/x-raw,format=RGB ! fdsink"
    )
    decoded = subprocess.check_output(["gst-launch-1.0", "-q", *pipeline.split()], cwd=CHECKOUT)
    portrait = np.frombuffer(decoded, np.uint8).reshape(512, 512, 3)

    detector = Interpreter(str(CHECKOUT / "models/face_detection_short_range.tflite"))
    detector.allocate_tensors()
    detector.set_tensor(0, portrait[None, 50:178, 160:288].astype(np.float32) / 127.5 - 1)
    detector.invoke()
    boxes, logits = (detector.get_tensor(output["index"])[0] for output in detector.get_output_details())
    best = int(logits.argmax())
    cell, columns = (best // 2, 16) if best < 512 else ((best - 512) // 6, 8)
    middle = (np.array([cell % columns, cell // columns]) + 0.5) * 128 / columns
    print(
        "the face's middle and size:", (middle + boxes[best, :2] + [160, 50]).round(2), boxes[best, 2:4].max()
    )

    config = text_format.Parse(GRAPH, calculator_pb2.CalculatorGraphConfig())
    whole = rect_pb2.NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1)
    with SolutionBase(graph_config=config, side_inputs={"attention": True}) as graph:
        found = graph.process({"image": portrait[24:216, 128:320].copy(), "roi": whole}).landmarks.landmark
    for index in LANDMARKS:
        print(f"({index}, [{192 * found[index].x + 128:.2f}, {192 * found[index].y + 24:.2f}]),")


if __name__ == "__main__":
    main()
