"""Runs GraphQL queries on the stand-in's world, with a schema that has only what a reader of discussions needs."""

from functools import cache, partial

from graphql import GraphQLError, build_schema, execute_sync, parse, validate

_PAGED = "first: Int!, after: String"
_POST = """id: ID! url: String! body: String! author: Actor createdAt: String! updatedAt: String!
lastEditedAt: String"""
_SCHEMA = f"""
type Query {{
  repository(owner: String!, name: String!): Repository
  organization(login: String!): Organization
  node(id: ID!): Node
  nodes(ids: [ID!]!): [Node]!
}}
interface Node {{ id: ID! }}
type PageInfo {{ hasNextPage: Boolean! endCursor: String }}
type Actor {{ login: String! }}
type Label {{ name: String! }}
type User implements Node {{
  id: ID! login: String! email: String! organizationVerifiedDomainEmails(login: String!): [String!]!
}}
type Organization {{ samlIdentityProvider: Provider }}
type Provider {{ externalIdentities({_PAGED}, membersOnly: Boolean): IdentityConnection! }}
type Identity {{ user: User samlIdentity: Saml }}
type Saml {{ nameId: String emails: [Email!] }}
type Email {{ value: String! }}
enum OrderField {{ CREATED_AT UPDATED_AT }}
enum Direction {{ ASC DESC }}
input Order {{ field: OrderField! direction: Direction! }}
type Repository {{
  discussion(number: Int!): Discussion
  discussions({_PAGED}, orderBy: Order = {{field: UPDATED_AT, direction: DESC}}): DiscussionConnection!
}}
type Discussion implements Node {{
  {_POST} number: Int! title: String! closed: Boolean! stateReason: String category: Label!
  labels({_PAGED}): LabelConnection
  comments({_PAGED}): DiscussionCommentConnection!
}}
type DiscussionComment implements Node {{
  {_POST} deletedAt: String isAnswer: Boolean! isMinimized: Boolean! replies({_PAGED}): DiscussionCommentConnection!
}}
""" + "".join(
    f"type {name}Connection {{ nodes: [{name}] pageInfo: PageInfo! totalCount: Int! }}"
    for name in ("Identity", "Label", "Discussion", "DiscussionComment")
)


@cache
def own_schema():
    return build_schema(_SCHEMA)


@cache
def _checked(schema, query):
    document = parse(query)
    assert not (faults := validate(schema, document)), faults
    return document


def _error(type):
    return GraphQLError(f"It failed with {type}.", extensions={"type": type})


class Graph:
    def __init__(self, github):
        self._github = github

    def answer(self, query, variables):
        root = {name: getattr(self, f"_{name}") for name in ("repository", "organization", "node", "nodes")}
        schema = self._github.schema or own_schema()
        result = execute_sync(schema, _checked(schema, query), root, variable_values=variables)
        assert all(error.extensions for error in result.errors or ()), result.errors
        errors = [{"message": each.message, "path": each.path, **each.extensions} for each in result.errors or ()]
        return {"data": result.data} | ({"errors": errors} if errors else {})

    def _page(self, rows, shown, _, *, first, after=None, key=lambda row: row.id, size=None, **__):
        """A cursor is the last row's key, so a deletion makes no page skip a row."""
        assert 1 <= first <= 100
        left = [row for row in sorted(rows, key=key) if after is None or str(key(row)) > after]
        page = left[: min(first, size or self._github.page_size)]
        info = {"hasNextPage": len(page) < len(left), "endCursor": str(key(page[-1])) if page else None}
        return {"nodes": [*map(shown, page)], "pageInfo": info, "totalCount": len(rows)}

    def _repository(self, _, owner, name, **__):
        if not (repository := self._github.named(f"{owner}/{name}")):
            raise _error("NOT_FOUND")
        if "discussions" in self._github.denied:
            raise _error("FORBIDDEN")
        threads = repository.of_kind("discussions")

        def discussions(info, orderBy, **paging):
            assert orderBy == {"field": "CREATED_AT", "direction": "ASC"}, "an edit would move it to another page"
            return self._page(threads, self._discussion, info, **paging)

        def discussion(_, number):
            return next((self._discussion(each) for each in threads if each.number == number), _error("NOT_FOUND"))

        return {"discussions": discussions, "discussion": discussion}

    def _post(self, it, url):
        edited = it.updated_at if it.updated_at != it.created_at else None
        times = {"createdAt": it.created_at, "updatedAt": it.updated_at, "lastEditedAt": edited}
        author = it.author and {"__typename": "User", "login": it.author}
        return {"id": f"N_{it.id}", "url": url, "body": it.body, "author": author} | times

    def _discussion(self, it):
        if it in self._github.broken:
            return _error("SERVICE_UNAVAILABLE")
        return self._post(it, it.url) | {
            "number": it.number,
            "title": it.title,
            "closed": bool(it.closed_as),
            "stateReason": it.closed_as and it.closed_as.upper(),
            "category": {"name": "Q&A"},
            "labels": partial(self._page, it.labels, lambda name: {"name": name}, key=str, size=100),
            "comments": partial(self._page, it.comments, self._comment),
        }

    def _comment(self, it):
        return self._post(it, f"{it.thread.url}#discussioncomment-{it.id}") | {
            "__typename": "DiscussionComment",
            "deletedAt": it.deleted_at,
            "isAnswer": it.is_answer,
            "isMinimized": it.is_hidden,
            "replies": partial(self._page, it.replies, self._comment),
        }

    def _node(self, _, id):
        if user := self._github.users.get(id.removeprefix("U_")):
            return self._user(user)
        threads = (thread for each in self._github.repositories for thread in each.of_kind("discussions"))
        comments = (comment for thread in threads for comment in thread.comments)
        return next((self._comment(each) for each in comments if f"N_{each.id}" == id), _error("NOT_FOUND"))

    def _nodes(self, info, ids):
        assert len(ids) <= 100
        return [self._node(info, id) for id in ids]

    def _user(self, it):
        denied = self._github.denied
        verified = [it.verified] if it.verified else []
        return {
            "__typename": "User",
            "login": it.login,
            "email": _error("INSUFFICIENT_SCOPES") if "profile" in denied else it.profile,
            "organizationVerifiedDomainEmails": _error("FORBIDDEN") if "verified" in denied else verified,
        }

    def _organization(self, _, login):
        def identity(user):
            return {"user": self._user(user), "samlIdentity": {"nameId": user.saml, "emails": []}}

        if "saml" in self._github.denied:
            return {"samlIdentityProvider": _error("FORBIDDEN")}
        users = [user for user in self._github.users.values() if user.saml]
        identities = partial(self._page, users, identity, key=lambda user: user.login)
        return {"samlIdentityProvider": {"externalIdentities": identities} if users else None}
