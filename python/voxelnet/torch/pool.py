"""spconv's max pooling."""

from voxelnet.torch._functions import MaxPool
from voxelnet.torch._sites import Kind, Rulebook, Window
from voxelnet.torch.core import ConvAlgo, Sizes, SparseConvTensor, per_axis, refuse_options
from voxelnet.torch.modules import WindowModule


class SparseMaxPool(WindowModule):
    """The maximum over a window's active sites. With the Native `algo`, the only one of spconv's CPU build and the
    default here, it is never below 0."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        indice_key: str | None = None,
        algo: ConvAlgo | None = None,
        record_voxel_count: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        refuse_options(type(self).__name__, record_voxel_count=record_voxel_count)
        self.kernel_size = per_axis(self.ndim, kernel_size, "kernel_size", 1)
        self.stride = per_axis(self.ndim, kernel_size if stride is None else stride, "stride", 1)
        self.padding = per_axis(self.ndim, padding, "padding", 0)
        self.dilation = per_axis(self.ndim, dilation, "dilation", 1)
        self.indice_key, self.algo = indice_key, algo or ConvAlgo.Native

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in ("kernel_size", "stride", "padding", "dilation"))

    def forward(self, input: SparseConvTensor) -> SparseConvTensor:
        features, sites = self._read(input)
        window = Window(tuple(self.kernel_size), tuple(self.stride), tuple(self.dilation), tuple(self.padding))
        rulebook = Rulebook(Kind.REGULAR, sites, window)
        reached = rulebook.output()
        maxima = MaxPool.apply(features, rulebook, reached)
        if self.algo.name == "Native":
            maxima = maxima.masked_fill(maxima < 0, 0)
        return self._keep(rulebook, input._with(maxima, reached))


class SparseMaxPool2d(SparseMaxPool):
    ndim = 2


class SparseMaxPool3d(SparseMaxPool):
    ndim = 3
