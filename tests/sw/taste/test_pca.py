import numpy as np
from sklearn.decomposition import PCA

from hdloom.taste.report.pca import PcaProjection


def test_projection_matches_scikit_learn_pca(catalogue):
    unit_vectors, projection = (
        catalogue.compute_unit_vectors(slice(None)),
        PcaProjection.from_catalogue(catalogue),
    )
    pca = PCA(3, svd_solver="full").fit(unit_vectors)
    assert np.allclose(projection.explained_variance_ratios, pca.explained_variance_ratio_)
    assert np.allclose(np.abs(projection.project_vectors(unit_vectors)), np.abs(pca.transform(unit_vectors)))


def test_trajectory_runs_from_first_tasting_to_prototype(catalogue, profile):
    projection, (prototype,) = PcaProjection.from_catalogue(catalogue), profile.prototypes["liked"]
    trajectory = projection.compute_trajectories(profile)["liked"]
    assert np.allclose(trajectory[1], projection.project_records(catalogue, profile.row_indices[:1]))
    assert np.allclose(trajectory[9], projection.project_vectors(prototype.vector / prototype.norm))
