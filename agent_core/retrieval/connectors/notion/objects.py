"""The parts of Notion's replies that Footnote uses. A reply is checked against these before anything reads it."""

from typing import Annotated, Any, Generic, Literal, TypeVar
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, model_validator

T = TypeVar("T")
Id = Annotated[str, AfterValidator(lambda text: UUID(text).hex)]  # Notion writes it with dashes or without


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Typed(Model):
    type: str = ""


class Named(Model):
    """An option, a file or a person. People have no names unless the integration may read user information."""

    name: str | None = None


class Reference(Model):
    id: Id


class Parent(Model):
    page_id: Id | None = None
    block_id: Id | None = None
    database_id: Id | None = None

    @property
    def id(self) -> str:
        """Empty at the top of the workspace."""
        return self.page_id or self.block_id or self.database_id or ""


class Annotations(Model):
    strikethrough: bool = False


class Span(Model):
    """A piece of rich text that has one style."""

    plain_text: str
    type: str = "text"
    href: str | None = None
    annotations: Annotations = Field(default_factory=Annotations)
    mention: Typed | None = None


class Dates(Model):
    start: str
    end: str | None = None
    time_zone: str | None = None


class UniqueId(Model):
    prefix: str | None = None
    number: int | None = None


class Place(Named):
    address: str | None = None


class Verification(Model):
    state: str


class Property(Model):
    """A page's value in one column. Only the field that `type` names is set. A formula's result has the same form."""

    type: str
    title: tuple[Span, ...] = ()
    rich_text: tuple[Span, ...] = ()
    string: str | None = None
    url: str | None = None
    email: str | None = None
    phone_number: str | None = None
    created_time: str | None = None
    last_edited_time: str | None = None
    number: int | float | None = None
    checkbox: bool | None = None
    boolean: bool | None = None
    select: Named | None = None
    status: Named | None = None
    created_by: Named | None = None
    last_edited_by: Named | None = None
    multi_select: tuple[Named, ...] = ()
    people: tuple[Named, ...] = ()
    files: tuple[Named, ...] = ()
    date: Dates | None = None
    formula: "Property | None" = None
    relation: tuple[Reference, ...] = ()
    has_more: bool = False  # of a relation, which lists only 25 pages
    unique_id: UniqueId | None = None
    place: Place | None = None
    verification: Verification | None = None


class Entry(Model):
    """What pages and databases have in common."""

    id: Id
    parent: Parent
    created_time: AwareDatetime
    last_edited_time: AwareDatetime
    url: str = ""
    in_trash: bool = False
    is_archived: bool = False


class Page(Entry):
    object: Literal["page"]
    properties: dict[str, Property]


class Database(Entry):
    object: Literal["database"]
    title: tuple[Span, ...] = ()
    description: tuple[Span, ...] = ()
    data_sources: tuple[Reference, ...]


class DataSource(Model):
    """One table of a database. It stands for its database in a search, and among the rows of a wiki."""

    object: Literal["data_source"]
    id: Id
    created_time: AwareDatetime
    parent: Parent


class SearchResult(Model):
    object: str
    id: Id
    parent: Parent = Field(default_factory=Parent)
    database_parent: Parent = Field(default_factory=Parent)  # of a data source: where its database lies


class Link(Model):
    url: str = ""


class Content(Model):
    """What a block holds. Each type of block sets a few of these."""

    rich_text: tuple[Span, ...] = ()
    caption: tuple[Span, ...] = ()
    title: tuple[Span, ...] | str = ()
    cells: tuple[tuple[Span, ...], ...] = ()
    has_column_header: bool = False
    checked: bool = False
    is_toggleable: bool = False
    list_start_index: int | None = None
    expression: str = ""
    name: str | None = None
    url: str | None = None
    external: Link | None = None
    synced_from: Parent | None = None  # the original, if this is a copy of a synced block


class Block(Model):
    id: Id
    type: str = "unsupported"
    parent: Parent = Field(default_factory=Parent)
    has_children: bool = False
    in_trash: bool = False
    content: Content = Field(default_factory=Content)

    @model_validator(mode="before")
    @classmethod
    def _with_content(cls, block: Any) -> Any:
        """Notion puts the content under a key that is the block's type."""
        return {**block, "content": block.get(str(block.get("type"))) or {}} if isinstance(block, dict) else block


class Batch(Model, Generic[T]):
    """One reply of a paginated list."""

    results: tuple[T, ...]
    has_more: bool
    next_cursor: str | None = None
    request_status: Typed | None = None


class Error(Model):
    object: Literal["error"]
    code: str
