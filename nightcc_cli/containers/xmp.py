"""XMP packets, as plain properties."""

import re
from xml.etree import ElementTree

_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "darktable": "http://darktable.sf.net/",
    "nightcc": "urn:nightcc:stamp:2/",
}
_PREFIXES = {f"{{{uri}": prefix for prefix, uri in _NAMESPACES.items()}
_RDF, _LANGUAGE = f"{{{_NAMESPACES['rdf']}}}", "{http://www.w3.org/XML/1998/namespace}lang"
_ALTERNATIVES, _BAGS = ("dc:title", "dc:description"), ("dc:subject", "lr:hierarchicalSubject")
_PACKET = re.compile(rb"<(\w+:x[am]pmeta|rdf:RDF)\b.*</\1\s*>", re.DOTALL)
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})

Properties = dict[str, list[str]]  # by names such as "dc:subject". A simple value is a list of one


def _prefixed(name: str) -> str:
    uri, _, local = name.partition("}")
    return f"{_PREFIXES.get(uri, '')}:{local}"


def parse(data: bytes) -> Properties:
    """Raises ValueError if `data` holds no sound packet. Only the root element is parsed, so no entity is declared."""
    if not (packet := _PACKET.search(data)):
        raise ValueError("it holds no XMP in UTF-8")
    try:
        root = ElementTree.fromstring(packet[0])
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from error
    properties: Properties = {}
    for resource in (each for rdf in root.iter(f"{_RDF}RDF") for each in rdf):
        properties |= {_prefixed(name): [value] for name, value in resource.attrib.items()}
        for element in resource:
            items = sorted(element.iterfind(f"*/{_RDF}li"), key=lambda item: item.get(_LANGUAGE) != "x-default")
            properties[_prefixed(element.tag)] = [(item.text or "").strip() for item in items or [element]]
    return {name: list(filter(None, values)) for name, values in properties.items()}


def _element(name: str, values: list[str]) -> str:
    texts = [_NOT_XML.sub("", value).translate(_ESCAPES) for value in values]
    if name in _BAGS:
        body = f"<rdf:Bag>{''.join(f'<rdf:li>{text}</rdf:li>' for text in texts)}</rdf:Bag>"
    elif name in _ALTERNATIVES:
        body = f'<rdf:Alt><rdf:li xml:lang="x-default">{texts[0]}</rdf:li></rdf:Alt>'
    else:
        body = texts[0]
    return f"<{name}>{body}</{name}>\n"


def serialise(properties: Properties) -> bytes:
    prefixes = sorted({name.partition(":")[0] for name in properties})
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'
        f'<x:xmpmeta xmlns:x="{_NAMESPACES["x"]}"><rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">\n'
        f"""<rdf:Description rdf:about=""{"".join(f' xmlns:{p}="{_NAMESPACES[p]}"' for p in prefixes)}>\n"""
        f"{''.join(_element(name, values) for name, values in properties.items() if values)}"
        '</rdf:Description></rdf:RDF></x:xmpmeta>\n<?xpacket end="w"?>'
    ).encode()
