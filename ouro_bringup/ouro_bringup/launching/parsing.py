from ouro_core.option_kinds import Namespace

namespace = Namespace().parse
