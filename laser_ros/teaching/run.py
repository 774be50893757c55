"""`laser-ros teach`: from a bag to a site's folder."""

import hashlib
from pathlib import Path

from laser_ros.laser.model import Model
from laser_ros.maps.identity import MapIdentity
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.progress import Progress
from laser_ros.scr.site import save_site
from laser_ros.teaching.budget import Budget
from laser_ros.teaching.keyframes import Keyframes
from laser_ros.teaching.masks import SamMasker, load_sam
from laser_ros.teaching.report import Report
from laser_ros.teaching.teacher import Teacher
from laser_ros.teaching.workspace import Workspace


def teach(
    keyframes: Keyframes,
    occupancy: OccupancyMap,
    model: Model,
    folder: Path,
    budget: Budget,
    progress: Progress,
    sam_folder: Path | None = None,
) -> str:
    """Write the site, `coverage.png` and `report.txt`, and return the report. `model` is changed.

    Until the end, only the subfolder `unfinished` is written to. The same inputs resume from it.
    """
    sam = load_sam(sam_folder, budget.sam_size, model.device)
    inputs = hashlib.sha256(repr((budget, MapIdentity.of(occupancy))).encode())
    for array in (*vars(keyframes).values(), *(p.cpu().numpy() for p in model.parameters())):
        inputs.update(array.tobytes())
    workspace = Workspace(folder / "unfinished", inputs.hexdigest())

    teacher = Teacher(model, keyframes, budget, workspace, progress)
    head = teacher.train_head(SamMasker(sam, keyframes, teacher.buffer, budget, progress))
    teacher.adapt_model(occupancy)
    site = teacher.site(head, occupancy)
    report = Report.of(occupancy, keyframes, teacher, site, progress)

    save_site(site, folder)
    report.draw(folder / "coverage.png")
    (folder / "report.txt").write_text(f"{report.text()}\n", "utf-8")
    workspace.remove()
    return report.text()
