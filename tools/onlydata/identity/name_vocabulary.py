"""The words that stand around people's names, and those that show a text to be no name."""

from onlydata.identity.text import word_set

HONORIFICS = word_set("mr mrs ms miss mx dr doctor prof professor rev sir dame capt atty")

CREDENTIALS = word_set("""
    phd dphil edd psyd pharmd dds dmd dvm dpt dnp mph mpa mfa msc bsc msw llm llb esq esquire
    cfa cpa cfp cfe cma chfc clu pmp cissp cism rn np aprn lcsw facs facp faia aia leed shrm
    shrm-cp shrm-scp sphr phr peng ceng obe mbe cbe realtor crs gri abr sres ccim sior clhms crb
    e-pro epro
""")

NEVER_IN_A_NAME = word_set("""
    inc llc llp ltd gmbh plc corp corporation company group team teams staff department dept
    realty properties associates partners holdings solutions services technologies university
    foundation agency committee linkedin admin administrator webmaster noreply unknown anonymous
    placeholder lorem ipsum tbd tba the our your and of us
""")

NOT_A_NAME_BY_THEMSELVES = word_set("""
    about account accounts advisor advisors agent assistant associate bio board broker careers ceo
    cfo chair chairman chief cmo co cofounder coming consultant contact coo cto customer desk
    developer director directors employee engineer engineering estate executive finance first
    founder founders front full general guest head hello help here hiring home human info
    investor investors join last lead leadership learn management manager managing marketing me
    media meet member members more na name new no none null office officer open operating
    operations owner partner people person position president press principal product profile
    read real realtor reception resources sales senior service soon success support technology
    test user vacancy vacant vice view vp
""")

# A formal name, then what its bearers are called.
_NICKNAMES = """
    abigail abby, alexander alex, alexandra alex, andrew andy drew, anthony tony, barbara barb,
    benjamin ben, bradley brad, catherine cathy kate, charles charlie chuck, christina chris tina,
    christine chris, christopher chris, cynthia cindy, daniel dan danny, david dave,
    deborah deb debbie, donald don, douglas doug, edward ed eddie ted,
    elizabeth liz beth betsy betty, frederick fred, gregory greg, henry hank, jacob jake,
    james jim jimmy jamie, jeffrey jeff, jennifer jen jenny, jessica jess, john jack johnny,
    jonathan jon, joseph joe joey, joshua josh, katherine kathy kate katie, kathleen kathy,
    kenneth ken kenny, kimberly kim, lawrence larry, margaret maggie meg peggy, matthew matt,
    michael mike, nathaniel nate nathan, nicholas nick, pamela pam, patricia pat patty trish,
    patrick pat, peter pete, philip phil, raymond ray, rebecca becky, richard rich rick dick,
    robert bob bobby rob, ronald ron, samantha sam, samuel sam, sandra sandy, stephanie steph,
    stephen steve, steven steve, susan sue, theodore ted theo, thomas tom tommy, timothy tim,
    victoria vicky, william bill billy will, zachary zach
"""
_FAMILIES = [entry.split() for entry in _NICKNAMES.split(",")]
_FORMAL = {
    nickname: frozenset(formal for formal, *others in _FAMILIES if nickname in others)
    for _, *nicknames in _FAMILIES
    for nickname in nicknames
}


def formal_names(given: str) -> frozenset[str]:
    """The names that a nickname stands for. Any other word stands for itself."""
    return _FORMAL.get(given) or frozenset([given])
