"""The picture that the starter's mask task shows. `photos.csv` has the boxes of its cars."""

import io

from PIL import Image, ImageDraw

WIDTH, HEIGHT, FINE = 800, 450, 3
BODY = [(0, 44), (0, 26), (22, 20), (40, 0), (92, 0), (114, 20), (138, 26), (138, 44)]
WINDOWS = [(45, 4), (89, 4), (105, 19), (31, 19)]
CARS = [(450, 215, 1.7, "#2f5fa8"), (70, 250, 2.4, "#b5483c")]  # left, top, scale, paint


def street_picture() -> bytes:
    picture = Image.new("RGB", (WIDTH * FINE, HEIGHT * FINE), "#c9dbec")
    pen = ImageDraw.Draw(picture)

    def fine(*numbers: float) -> list[float]:
        return [number * FINE for number in numbers]

    for house, top in enumerate((110, 70, 130, 90, 120)):
        pen.rectangle(fine(160 * house + 6, top, 160 * house + 154, 260), ("#d8c7ad", "#bfa98f")[house % 2])
    pen.rectangle(fine(0, 260, WIDTH, HEIGHT), "#868d94")
    for left, top, scale, paint in CARS:

        def placed(
            *points: tuple[int, int], at: tuple[int, int] = (left, top), by: float = scale
        ) -> list[float]:
            return fine(*(at[axis] + by * point[axis] for point in points for axis in (0, 1)))

        pen.ellipse(placed((-4, 48), (146, 60)), "#666d74")
        pen.polygon(placed(*BODY), paint)
        pen.polygon(placed(*WINDOWS), "#e3edf5")
        for axle in (30, 108):
            pen.ellipse(placed((axle - 12, 32), (axle + 12, 56)), "#22262a")
            pen.ellipse(placed((axle - 5, 39), (axle + 5, 49)), "#aab1b8")
    pen.rectangle(fine(560, 60, 576, 350), "#54402c")
    stream = io.BytesIO()
    picture.reduce(FINE).save(stream, "PNG")
    return stream.getvalue()
