"""Invented scenes, written out by the published formats rather than by the code under test."""

from dataclasses import replace

from butfor.driving import Neighbour, Scene

TEXT = """The target vehicle is driving on a three-lane highway, in the middle lane.
The information about the target vehicle is as follows:
  - Velocity (km/h): vx=108.00, vy=-0.00
  - Acceleration: ax=0.36, ay=-0.36
  - Type: car, with width of 2.00 m and length of 5.00 m
  - Historical position of the last 2 seconds (One point every 0.4s): [(-58.61,0.02), \
(-47.87,-0.00), (-35.93,0.01), (-23.97,0.00), (-11.99,0.00), (0.0,0.0)]

The information about its surrounding vehicles (within a range of 200 m) is listed as follows:
  - Front side: a truck traveling at 90.00 km/h of X-axis, with a distance of 80 m.
  - Left side: a car traveling at 109.25 km/h of X-axis, with a distance of 4 m.
  - Right rear: a car traveling at 101.70 km/h of X-axis, with a distance of 20 m.
"""
LC_LLM_TEXT = """The target vehicle is driving on a three-lane highway, located at the middle lane.
The information of target vehicle is as follow:
  - Velocity(km/h): vx = 108.00, vy = -0.00
  - Accelaration: ax = 0.36, ay = -0.36
  - Type: Car, with width of 2.00 m and length of 5.00 m
  - Historical position of the last 2 seconds (One point every 0.4s): [(-58.61,0.02), \
(-47.87,-0.00), (-35.93,0.01), (-23.97,0.00), (-11.99,0.00), (0.0,0.0)]

The information of its surrounding vehicles (with a range of 200m) are listed as follow:
  - Ahead: a Truck traveling at 90.00 km/h of X-axis, with a distance of 80 m.
  - Left: a Car traveling at 109.25 km/h of X-axis, with a distance of 4 m.
  - Right rear: a Car traveling at 101.70 km/h of X-axis, with a distance of 20 m.
"""
EMPTY_ROAD = TEXT[: TEXT.index("  - Front side")]
ANSWER = """Thought:
  - Notable feature: Front side is block.
  - Potential behavior: Change to the left lane for overtaking.
Final Answer:
  - Intention: "1: Left lane change"
  - Trajectory: "[(30.05,0.40), (60.20,1.10), (90.45,2.00), (120.80,2.70)]\""""
RECORDED = ((30.05, 0.4), (60.2, 1.1), (90.45, 2.0), (120.8, 2.7))
SYSTEM = 'Plan ahead.\n  - Intention:\n  - 0: Keep lane\n  - Trajectory: "[(x1,y1), (x2,y2)]"\n'
STRAIGHT = ((30, 0), (60, 0), (90, 0), (120, 0))


def llama3(scene=TEXT, answer=ANSWER):
    def turn(role):
        return f"<|start_header_id|>{role}<|end_header_id|>\n\n"

    return (
        f"<|begin_of_text|>{turn('system')}{SYSTEM}<|eot_id|>{turn('user')}{scene}<|eot_id|>"
        f"{turn('assistant')}{answer}<|eot_id|>"
    )


def llama2(scene=TEXT, answer=ANSWER):
    return f"<s>[INST] <<SYS>>{SYSTEM}<</SYS>>\n\n{scene} [/INST]{answer} </s>"


def among(*neighbours, **changes):
    """The scene at 30 m/s, 2 m wide and 5 m long, with other neighbours."""
    return replace(Scene.parse(TEXT), neighbours=[Neighbour(*one) for one in neighbours], **changes)
