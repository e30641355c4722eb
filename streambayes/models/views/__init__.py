"""The kinds of view. A new kind is a subclass of `View` in a file of its own, and an entry in `KINDS`."""

from streambayes.compiled.structs import switch
from streambayes.models.views.factors import FactorView
from streambayes.models.views.gaussians import GaussianView
from streambayes.models.views.shares import SharesView
from streambayes.models.views.tables import TableView
from streambayes.models.views.trees import TreeView
from streambayes.models.views.view import View

KINDS: tuple[type[View], ...] = (GaussianView, TableView, SharesView, FactorView, TreeView)

score_view = switch([(kind.struct, kind.score) for kind in KINDS])
learn_view = switch([(kind.struct, kind.learn) for kind in KINDS])
unlearn_view = switch([(kind.struct, kind.unlearn) for kind in KINDS])
refresh_view = switch([(kind.struct, kind.refresh) for kind in KINDS])
