"""The operators of com.microsoft and ai.onnx.ml, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from skl2onnx import to_onnx
from sklearn import ensemble, impute, linear_model, neighbors, preprocessing, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from exports import group
from round_trip import check_round_trip

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.normal(0, 0.5, shape).astype("f4")


class Weight:
    """An operand that is an initializer. Any other array is an input."""

    def __init__(self, *shape):
        self.array = floats(*shape)


def ints(values, dtype="i4"):
    return np.array(values, dtype)


def node_model(name, operands, outputs, attributes):
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    given = dict(zip(names, operands, strict=True))
    feed = {key: x for key, x in given.items() if isinstance(x, np.ndarray)}
    domain = "" if name == "SimplifiedLayerNormalization" else "com.microsoft"
    if onnx.defs.has(name, domain="ai.onnx.ml"):
        domain = "ai.onnx.ml"
    graph = helper.make_graph(
        [helper.make_node(name, names, outputs, domain=domain, **attributes)],
        name,
        [
            helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for key, x in feed.items()
        ],
        [helper.make_empty_tensor_value_info(output) for output in outputs if output],
        [numpy_helper.from_array(x.array, key) for key, x in given.items() if type(x) is Weight],
    )
    versions = {"": 17, "com.microsoft": 1, "ai.onnx.ml": 3}
    opsets = [helper.make_opsetid(*version) for version in versions.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feed


def fused(name, *operands, outputs="y", **attributes):
    return pytest.param(name, operands, outputs.split(","), attributes, id=name)


X = floats(2, 3, 16)
MASK = ints([[1, 1, 1], [1, 1, 0]])
PROJECTION = (X, Weight(16, 48), Weight(48))
ANGLES = (floats(12, 8), floats(12, 8))
GROUPED = {"num_heads": 4, "kv_num_heads": 2, "outputs": "y,keys,values"}
PAST = (floats(2, 2, 5, 16), floats(2, 2, 5, 16))
NO_PAST = (floats(2, 2, 0, 16), floats(2, 2, 0, 16))
FUSED = [
    fused("Attention", *PROJECTION, MASK, num_heads=2),
    fused("Attention", *PROJECTION, ints([3, 1]), None, floats(1, 2, 3, 3), num_heads=2, scale=0.5),
    fused("Attention", *PROJECTION, ints([3, 2, 1, 0]), num_heads=4),
    fused("Attention", X, Weight(16, 40), Weight(40), num_heads=2, qkv_hidden_sizes=[16, 16, 8]),
    fused(
        "Attention",
        *PROJECTION,
        None,
        floats(2, 2, 2, 4, 8),
        num_heads=2,
        unidirectional=1,
        outputs="y,present",
    ),
    fused(
        "MultiHeadAttention", X, floats(2, 3, 16), floats(2, 3, 8), Weight(40), MASK, num_heads=2
    ),
    fused("MultiHeadAttention", X, floats(2, 2, 5, 8), floats(2, 2, 5, 8), num_heads=2),
    fused(
        "MultiHeadAttention",
        X,
        -X,
        2 * X,
        None,
        None,
        floats(2, 1, 3, 7),
        floats(2, 2, 4, 8),
        floats(2, 2, 4, 8),
        num_heads=2,
        unidirectional=1,
        outputs="y,keys,values",
    ),
    fused(
        "GroupQueryAttention",
        floats(2, 3, 64),
        floats(2, 3, 32),
        floats(2, 3, 32),
        *NO_PAST,
        ints([2, 2]),
        ints(3),
        **GROUPED,
    ),
    fused(
        "GroupQueryAttention",
        floats(2, 1, 128),
        None,
        None,
        *PAST,
        ints([5, 5]),
        ints(6),
        *ANGLES,
        do_rotary=1,
        local_window_size=3,
        **GROUPED,
    ),
    fused(
        "GroupQueryAttention",
        floats(1, 2, 128),
        None,
        None,
        PAST[0][:1],
        PAST[1][:1],
        ints([6]),
        ints(7),
        *ANGLES,
        do_rotary=1,
        rotary_interleaved=1,
        softcap=0.7,
        **GROUPED,
    ),
    fused("RotaryEmbedding", floats(2, 3, 32), ints([4], "i8"), *ANGLES),
    fused(
        "RotaryEmbedding",
        floats(2, 2, 3, 24),
        ints([[0, 1, 2], [7, 3, 11]], "i8"),
        *ANGLES,
        interleaved=1,
        rotary_embedding_dim=16,
        num_heads=2,
    ),
    fused(
        "SkipLayerNormalization", X, -X * X, Weight(16), Weight(16), Weight(16), outputs="y,,,sum"
    ),
    fused("SkipLayerNormalization", X, floats(3, 16), Weight(16), epsilon=0.1),
    fused("SkipSimplifiedLayerNormalization", X, X * X, Weight(16), Weight(16), outputs="y,,,sum"),
    fused("SimplifiedLayerNormalization", X, Weight(3, 16), axis=1, epsilon=0.01),
    fused(
        "EmbedLayerNormalization",
        ints([[1, 4, 2], [0, 3, 3]]),
        MASK,
        Weight(5, 8),
        Weight(4, 8),
        Weight(2, 8),
        Weight(8),
        Weight(8),
        MASK,
        outputs="y,lengths,sum",
    ),
    fused("Normalizer", abs(X[0]), norm="MAX"),
    fused("Normalizer", X[0], norm="L1"),
    fused(
        "LabelEncoder",
        ints([4, 9, 1], "i8"),
        keys_int64s=[1, 4],
        values_floats=[0.5, 2.0],
        default_float=7.0,
    ),
    fused("FeatureVectorizer", X[0], X[1], inputdimensions=[16, 18]),
    fused(
        "LinearRegressor",
        X[0],
        coefficients=[0.0] * 16 + [0.5] * 32,
        targets=3,
        post_transform="SOFTMAX_ZERO",
    ),
    fused("CDist", X[0] + 3, floats(5, 16) + 3, metric="sqeuclidean"),
    fused("CDist", X[0].astype("f8"), floats(5, 16).astype("f8"), metric="euclidean"),
    fused(
        "SVMRegressor",
        X[0],
        n_supports=2,
        support_vectors=X[1, :2].ravel().tolist(),
        coefficients=[1.0, -1.0],
        rho=[0.0],
        kernel_params=[0.0, 0.0, 0.0],
        one_class=1,
    ),
    fused("Gelu", X),
    fused("BiasGelu", X, Weight(16)),
    fused("FastGelu", X, Weight(16)),
    fused("QuickGelu", X, alpha=1.5),
    fused(
        "FusedConv",
        floats(1, 2, 5, 5),
        Weight(3, 2, 3, 3),
        Weight(3),
        floats(1, 3, 3, 3),
        activation="LeakyRelu",
        activation_params=[0.2],
        pads=[1, 1, 1, 1],
        strides=[2, 2],
    ),
    fused(
        "FusedConv",
        floats(1, 2, 5, 5),
        Weight(3, 2, 1, 1),
        activation="Clip",
        activation_params=[-0.1, 0.2],
    ),
    fused(
        "FusedGemm",
        X[0],
        Weight(5, 16),
        Weight(5),
        transB=1,
        alpha=0.5,
        activation="HardSigmoid",
        activation_alpha=0.3,
        activation_beta=0.4,
    ),
    fused("FusedMatMul", X, Weight(5, 16), transB=1, alpha=0.5),
    fused("FusedMatMul", floats(4, 2, 3), floats(4, 2, 5), transA=1, transBatchA=1, transBatchB=1),
]


@pytest.mark.parametrize(("name", "operands", "outputs", "attributes"), FUSED)
def test_an_operator(weft, tmp_path, name, operands, outputs, attributes):
    model, feed = node_model(name, operands, outputs, attributes)
    other = {key: -x if x.dtype.kind == "f" else x for key, x in feed.items()}
    y = check_round_trip(weft, tmp_path, model, [feed, other])[0]

    weights = {f"x{i}" for i, x in enumerate(operands) if type(x) is Weight}
    if weights and len(outputs) == 1:
        results = weft("onnx_import", "train", tmp_path / "model.onnx", upstream=y, **feed)
        assert {key for key, x in group(results, "gradient").items() if x.any()} == weights


def test_a_past_with_padding_is_refused(weft, tmp_path):
    operands = (floats(2, 1, 128), None, None, *PAST, ints([5, 3]), ints(6))
    model, feed = node_model(
        "GroupQueryAttention", operands, ["y"], {"num_heads": 4, "kv_num_heads": 2}
    )
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(ValueError, match="no padding"):
        weft(
            "onnx_models",
            "run",
            tmp_path / "model.onnx",
            **{f"input0 {k}": x for k, x in feed.items()},
        )


@pytest.mark.parametrize(
    ("name", "wrong", "message"),
    [
        ("rho", [0.0], "rho has 1 entries, not 3"),
        ("coefficients", [1.0] * 5, "coefficients has 5 entries, not 6"),
        ("vectors_per_class", [4, -2, 1], "a count for each class"),
        ("support_vectors", [1.0] * 7, "7 numbers cannot be 3 support vectors"),
        ("prob_a", [1.0] * 3, "prob_b has 0 entries, not 3"),
    ],
)
def test_support_vectors_that_do_not_fit_are_refused(cli, tmp_path, name, wrong, message):
    right = {"classlabels_ints": [0, 1, 2], "vectors_per_class": [1, 1, 1], "rho": [0.0] * 3}
    right |= {"support_vectors": [1.0] * 6, "coefficients": [1.0] * 6}
    model, _ = node_model("SVMClassifier", [floats(4, 2)], ["y", "z"], right | {name: wrong})
    onnx.save(model, tmp_path / "model.onnx")
    assert message in cli("convert model.onnx model.weft", refused=True)


def pipelines():
    few = {"n_estimators": 5, "random_state": 0}
    by_column = make_column_transformer(
        (preprocessing.RobustScaler(), [0, 1]),
        (preprocessing.Binarizer(), [2]),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), [4]),
    )
    return {
        "logistic": [preprocessing.StandardScaler(), linear_model.LogisticRegression()],
        "columns": [by_column, linear_model.LogisticRegression()],
        "gaps": [
            impute.SimpleImputer(),
            preprocessing.MinMaxScaler(),
            tree.DecisionTreeClassifier(),
        ],
        "forest": [ensemble.RandomForestClassifier(**few)],
        "boosted": [ensemble.GradientBoostingClassifier(**few)],
        "margin": [preprocessing.Normalizer(), PCA(3), linear_model.SGDClassifier(random_state=0)],
        "adaptive": [ensemble.AdaBoostClassifier(**few)],
        "bagged": [ensemble.BaggingClassifier(**few)],
        "adaptive regressor": [ensemble.AdaBoostRegressor(**few)],
        "binned": [
            preprocessing.KBinsDiscretizer(encode="onehot-dense"),
            linear_model.LogisticRegression(),
        ],
        "neighbours": [neighbors.KNeighborsClassifier(3)],
        "bayes": [preprocessing.MaxAbsScaler(), GaussianNB()],
        "network": [MLPClassifier((8,), max_iter=20, random_state=0)],
        "vectors": [svm.SVC()],
        "vectors with chances": [svm.SVC(probability=True, random_state=0)],
        "cubic vectors": [
            preprocessing.StandardScaler(),
            svm.NuSVC(nu=0.3, kernel="poly", coef0=1),
        ],
        "linear vectors": [svm.SVC(kernel="linear")],
        "vector regressor": [svm.SVR(kernel="sigmoid", gamma=0.02, coef0=-0.5)],
        "novelty": [svm.OneClassSVM()],
        "ridge regressor": [preprocessing.PolynomialFeatures(), linear_model.Ridge()],
        "forest regressor": [ensemble.ExtraTreesRegressor(**few)],
        "boosted regressor": [ensemble.GradientBoostingRegressor(**few)],
    }


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", pipelines())
def test_a_scikit_learn_pipeline(weft, tmp_path, name, classes):
    random = np.random.default_rng(classes)
    x = random.normal(1, 2, (200, 5)).astype("f4")
    x[:, 4] = random.integers(0, 4, 200)
    y = x[:, 0] * x[:, 1] + x[:, 4]
    if not name.endswith("regressor"):
        y = 10 * np.digitize(y, [1, 4][: classes - 1]) + 1
    if name == "gaps":
        x[random.random(x.shape) < 0.1] = np.nan
    model = to_onnx(make_pipeline(*pipelines()[name]).fit(x[:150], y[:150]), x[:1], target_opset=17)
    check_round_trip(weft, tmp_path, model, [{"X": x[150:]}, {"X": x[:1]}], tolerance=1e-4)
