from .graph import Graph as Graph
from .graph import Split as Split
