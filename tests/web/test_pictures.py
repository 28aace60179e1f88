"""The routes that answer at once."""

import csv
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lumenseg.inference.levels import PROBABILITY_OF_LEVEL
from lumenseg.media.tables import csv_cell
from tests.lettering import lettered
from tests.media.dicom_files import IDENTIFIERS, encoded, photograph
from tests.video.scenes import screen
from tests.web.serving import OWN_THRESHOLD, encode, pixels, stand_in


@pytest.mark.parametrize("task", ["vessels", "polyps"])
def test_mask_and_measurements_equal_the_command_lines(site, command_line, eye, task):
    data = eye if task == "vessels" else encode(screen((250, 100)))
    out = command_line(task, {"eye.png": data})

    mask = site.post(f"{task}/mask", data)
    assert mask.headers["content-type"] == "image/png"
    assert mask.content == (out / "masks/eye.png").read_bytes()
    assert set(np.unique(pixels(mask.content))) == {0, 255}

    [row] = csv.DictReader((out / "measurements.csv").read_text().splitlines())
    del row["mask"]
    measurements = site.post(f"{task}/measurements", data).json()
    assert {column: csv_cell(value) for column, value in measurements.items()} == row
    assert site.stored() == []


def test_dicom_gives_the_same_mask_and_no_identifier(site, retina, eye):
    dicom = encoded(photograph(retina, PixelSpacing=[0.03, 0.03]))
    assert site.post("vessels/mask", dicom, "IM0001").content == site.post("vessels/mask", eye).content
    answer = site.post("vessels/measurements", dicom, "IM0001")
    assert answer.json()["spacing_um"] == pytest.approx(30)
    assert not any(value in answer.text for value in IDENTIFIERS.values())


def test_options_change_the_result(site, retina, eye):
    probability = site.segmenters["vessels"](retina).probability
    mask = pixels(site.post("vessels/mask", eye, params={"threshold": 0.8}).content) > 0
    assert np.array_equal(mask, probability >= 0.8)
    plain = site.post("vessels/measurements", eye).json()
    changed = site.post("vessels/measurements", eye, params={"threshold": 0.8, "spacing_um": 30}).json()
    assert changed["vessel_density"] < plain["vessel_density"]
    assert plain["length_um"] is None
    assert changed["length_um"] == pytest.approx(30 * changed["length_px"], rel=1e-3)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("threshold=50", "threshold should be less than 1$"),
        ("threshold=a", "threshold should be a valid number$"),
        ("min_confidence=1", "min_confidence should be less than or equal to 0.9996$"),
        ("treshold=0.3", "treshold is not an option of this route$"),
        ("spacing_um=0.007", r"spacing_um: 0.007 is implausible.*millimetres"),
    ],
)
def test_a_wrong_option_is_refused_by_name(site, eye, query, cause):
    answer = site.post(f"vessels/measurements?{query}", eye)
    assert answer.status_code == 422
    assert re.match(cause, answer.json()["detail"])


def test_a_wrong_form_is_told_what_to_send(site, eye):
    answers = [
        site.http.post("/api/vessels/mask", content=eye),
        site.http.post("/api/vessels/mask", files={"image": ("eye.png", eye)}),
        site.http.post("/api/vessels/mask", files=[("file", ("a.png", eye)), ("file", ("b.png", eye))]),
        site.post("vessels/mask", eye, data={"threshold": "0.3"}),
        site.http.post("/api/vessels/mask", content=b"xx", headers={"Content-Type": "multipart/form-data; boundary=b"}),
    ]
    assert [answer.status_code for answer in answers] == [415, 400, 400, 400, 400]
    assert all("field `file`" in answer.json()["detail"] for answer in answers)


@pytest.mark.parametrize("route", ["mask", "measurements", "jobs"])
def test_a_file_that_is_no_picture_gets_its_cause(site, route):
    for data, cause in ((b"Dear colleague,", "not a readable JPEG"), (b"", "the file is empty")):
        answer = site.post(f"vessels/{route}", data, "eye.jpg")
        assert answer.status_code == 422
        assert cause in answer.json()["detail"]
    assert list(site.folder.iterdir()) == []


def test_a_truncated_picture_gets_no_mask(site, retina):
    answer = site.post("vessels/mask", encode(retina, "JPEG")[:5000])
    assert answer.status_code == 422
    assert "truncated" in answer.json()["detail"]


def test_a_flag_is_passed_on(site, retina):
    row = site.post("vessels/measurements", encode(retina // 5)).json()
    assert row["status"] == "flagged"
    assert "dark" in row["reason"]


def test_eight_clients_each_get_their_own_mask(site, retina):
    pictures = [np.ascontiguousarray(np.rot90(side, turns)) for side in (retina, retina[::-1]) for turns in range(4)]

    def client(picture):
        data = encode(picture)
        return [pixels(site.post("vessels/mask", data).content) > 0 for _ in range(5)]

    with ThreadPoolExecutor(8) as pool:
        for picture, masks in zip(pictures, pool.map(client, pictures), strict=True):
            expected = site.segmenters["vessels"](picture).mask
            assert all(np.array_equal(mask, expected) for mask in masks)


def test_openapi_describes_the_routes(site):
    document = site.http.get("/openapi.json").json()
    mask = document["paths"]["/api/{model}/mask"]["post"]
    assert mask["requestBody"]["content"]["multipart/form-data"]["schema"]["required"] == ["file"]
    assert list(mask["responses"]["200"]["content"]) == ["image/png"]
    assert {"403", "413", "422", "429"} <= mask["responses"].keys()
    assert {"get", "patch", "delete"} == document["paths"]["/api/jobs/{job_id}"].keys()
    assert {"/api/{model}/measurements", "/api/{model}/jobs", "/api/jobs/{job_id}/cancel"} <= document["paths"].keys()
    assert "HTTPValidationError" not in json.dumps(document)  # every refusal has the one form
    assert site.http.get("/docs").status_code == 404  # it would load its scripts from outside


def test_a_minimum_confidence_takes_the_place_of_the_models_own(serve, clip):
    site, still = serve(segmenters={"polyps": stand_in("polyps", min_confidence=0.9999)}), encode(screen((250, 100)))
    for params, found in (({}, 0), ({"min_confidence": 0.9}, 1)):
        assert pixels(site.post("polyps/mask", still, params=params).content).any() == found
        assert site.post("polyps/measurements", still, params=params).json()["polyps"] == found
        job = site.run("polyps", still, **params)
        assert job["measurements"]["polyps"] == any(site.file(job, "levels.bin").content) == found
        assert site.run("polyps", clip, "clip.mp4", **params)["measurements"]["findings"] == found


def test_the_frameworks_own_refusals_are_sentences_too(site):
    answers = [
        site.http.get("/api/nothing"),
        site.http.get("/api/vessels/mask"),
        site.http.post("/api/table", content=b"{", headers={"Content-Type": "application/json"}),
        site.http.post("/api/table", json={}),
        site.http.post("/api/table", json={"jobs": [{"id": "0" * 1_000_000}]}),
    ]
    assert [answer.json()["detail"].split(";")[0] for answer in answers] == [
        "there is nothing at this address",
        "this address does not take that method",
        "the request's body is not valid JSON",
        "jobs is missing",
        "the request is too large",
    ]


def test_print_is_in_neither_the_mask_nor_the_levels(site, fundus):
    rgb = lettered(fundus, colour="black", at=(400, 400))
    ink, traced = (rgb != fundus).any(axis=2), site.segmenters["vessels"](rgb).mask
    mask = pixels(site.post("vessels/mask", encode(rgb)).content) > 0
    job = site.run("vessels", encode(rgb))
    levels = np.frombuffer(site.file(job, "levels.bin").content, np.uint8).reshape(mask.shape)
    assert mask[ink].sum() < 0.2 * traced[ink].sum()
    assert np.array_equal(mask, pixels(site.file(job, "mask.png").content) > 0)
    assert np.array_equal(mask, PROBABILITY_OF_LEVEL[levels] >= OWN_THRESHOLD)
