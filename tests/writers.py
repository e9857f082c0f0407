"""One cohort, written as each tool writes it. A writer returns what to give to load_cohort."""

import h5py
import nibabel
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

NAMES = ["L_insula", "R_insula", "L_cuneus", "R_cuneus", "Brain Stem", "L_pole", "R_pole"]
IDS = ["sub-01", "sub-02", "sub-03", "sub-10", "sub-11"]


def counts(n_subjects=5, n_regions=7):
    upper = np.triu(np.random.default_rng(0).integers(1, 900, (n_subjects, *[n_regions] * 2)), 1)
    return (upper + upper.swapaxes(1, 2)).astype(float)


def each(name, write):
    def write_all(folder, matrices):
        for subject, matrix in zip(IDS, matrices, strict=True):
            path = folder / name.format(sub=subject, number=subject[4:])
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path, matrix)
        return folder

    return write_all


def stack(name, write):
    def write_all(folder, matrices):
        write(folder / name, matrices)
        return folder / name

    return write_all


def labelled(matrix):
    return pd.DataFrame(matrix, NAMES, NAMES)


def mrtrix(delimiter):
    return lambda path, m: np.savetxt(path, np.triu(m) + 9 * np.eye(len(m)), "%g", delimiter)


def fsl(path, matrix):
    lopsided = matrix + np.sign(np.subtract.outer(*[np.arange(len(matrix))] * 2))
    path.write_text("".join("".join(f"{v:.5e}  " for v in row) + "\n" for row in lopsided))


def xcpd(path, matrix):
    labelled(matrix).to_csv(path, sep="\t", index_label="Node", na_rep="n/a")


def qsirecon(path, matrix):
    variables = {}
    for atlas, own in [("Small", matrix), ("Small2", matrix[:3, :3])]:
        variables[f"atlas_{atlas}_radius2_count_connectivity"] = own
        variables[f"atlas_{atlas}_sift_radius2_count_connectivity"] = own / 2
        variables[f"atlas_{atlas}_region_ids"] = np.arange(len(own)) + 1
        variables[f"atlas_{atlas}_region_labels"] = np.array(NAMES[: len(own)])
    savemat(path, variables)


def dsi_studio(**others):
    def write(path, matrix):
        name = np.frombuffer(("\n".join(NAMES) + "\n").encode(), np.uint8)
        variables = {key: matrix * factor for key, factor in others.items()}
        savemat(path, {**variables, "name": name, "qa t2r": matrix[:, :1]}, format="4")

    return write


def connectogram(path, matrix):
    sums = [f"{total:g}" for total in matrix.sum(axis=0)]
    rows = [["data", "data", *sums], ["data", "data", *NAMES]]
    rows += [[sums[at], NAMES[at], *map("{:g}".format, row)] for at, row in enumerate(matrix)]
    path.write_text("".join("\t".join(row) + "\t\n" for row in rows))


def conn(path, matrices):
    z = np.moveaxis(matrices + np.diag([np.nan] * len(NAMES)), 0, -1)
    z = np.concatenate([z[:, :1] * 0 + 1, z[:, ::-1]], axis=1)
    names, targets = (np.array(own, object) for own in (NAMES, ["Grey", *NAMES[::-1]]))
    savemat(path, {"Z": z, "names": names, "names2": targets, "SE": np.ones((5, 8))})


def matlab_73(path, matrices):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["Mat"] = np.moveaxis(matrices, 0, -1).T
        file["Mat"].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def pconn(path, matrix):
    surface = nibabel.cifti2.BrainModelAxis.from_surface
    parcels = nibabel.cifti2.ParcelsAxis.from_brain_models(
        [(name, surface([at], len(NAMES), "CortexLeft")) for at, name in enumerate(NAMES)]
    )
    nibabel.Cifti2Image(matrix, (parcels, parcels)).to_filename(path)


def netcdf(path, matrix):
    values = np.stack([np.tril(matrix).ravel(), np.ones(matrix.size)], axis=-1)
    container = pytest.importorskip("mne_connectivity").SpectralConnectivity
    container(values, [10.0, 20.0], len(matrix), NAMES, method="coh").save(path)


def giga(path, matrix):
    pd.DataFrame(matrix).to_csv(path, sep="\t", index=False)


def npz(path, matrices):
    np.savez(path, edges=matrices[::-1, *np.tril_indices(7, -1)], regions=NAMES, ids=IDS[::-1])


BIDS = "{sub}/func/{sub}_task-rest_"
# name: (writer, options of load_cohort, whether the files name their regions)
FORMS = {
    "mrtrix csv": (each("{number}.csv", mrtrix(",")), {}, False),
    "mrtrix tsv": (each("subject{number}.tsv", mrtrix("\t")), {}, False),
    "mrtrix txt": (each("dwi_{number}_sift.txt", mrtrix(" ")), {}, False),
    "mrtrix unassigned": (
        each("{sub}.csv", lambda p, m: mrtrix(",")(p, np.pad(m, (1, 0), constant_values=5))),
        {"drop_unassigned": True},
        False,
    ),
    "fsl": (each("{number}/probtrackx/fdt_network_matrix", fsl), {}, False),
    "xcp-d": (each(BIDS + "seg-Small_stat-pearsoncorrelation_relmat.tsv", xcpd), {}, True),
    "giga_connectome": (each(BIDS + "meas-PearsonCorrelation_relmat.tsv", giga), {}, False),
    "halfpipe": (
        each(BIDS + "desc-correlation_matrix.tsv", lambda p, m: np.savetxt(p, m, delimiter="\t")),
        {},
        False,
    ),
    "qsirecon": (
        each("{sub}/dwi/{sub}_connectivity.mat", qsirecon),
        {"atlas": "Small", "variable": "radius2_count"},
        True,
    ),
    "dsi studio": (each("{number}.connectivity.mat", dsi_studio(connectivity=1)), {}, True),
    "dsi studio r2r": (
        each("{number}.connectivity.mat", dsi_studio(**{"number of tracts r2r": 1, "qa r2r": 2})),
        {"variable": "number of tracts"},
        True,
    ),
    "connectogram": (each("{number}.connectogram.txt", connectogram), {}, True),
    "conn": (stack("resultsROI_Condition001.mat", conn), {}, True),
    "nbs": (stack("all.mat", lambda p, m: savemat(p, {"Mat": np.moveaxis(m, 0, -1)})), {}, False),
    "matlab 7.3": (stack("all.mat", matlab_73), {}, False),
    "cifti": (each("{sub}.pconn.nii", pconn), {}, True),
    "mne": (each("{sub}.nc", netcdf), {"band": (8, 13)}, True),
    "npy": (each("{sub}.npy", np.save), {}, False),
    "npy stack": (stack("all.npy", np.save), {}, False),
    "npy subjects last": (stack("all.npy", lambda p, m: np.save(p, m.T)), {}, False),
    "npz vectors": (stack("all.npz", npz), {}, True),
}
