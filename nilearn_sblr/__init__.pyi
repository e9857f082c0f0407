from .atlas import Atlas as Atlas
from .atlas import load_atlas as load_atlas
from .cohort import Cohort as Cohort
from .subnetworks import Subnetwork as Subnetwork
from .subnetworks import Subnetworks as Subnetworks

__version__: str
