"""What can be told of a query before it runs: whether it is allowed, its cost, and whom it is about."""

import functools
from dataclasses import dataclass, field

import graphql
from graphql.execution import get_argument_values, get_variable_values

from tests.standin import schemas
from tests.standin.refusal import Refused

MAX_NODES = 500_000
CREATING = {"addComment", "createIssue", "createPullRequest", "createCommitOnBranch"}


@functools.cache
def schema():
    built = graphql.build_client_schema(schemas.load("graphql"), assume_valid=True)
    # GitHub declares these as Int, and sends more than 32 bits in them all the same.
    wide = graphql.GraphQLScalarType("WideInt")
    for name in (
        "Issue",
        "PullRequest",
        "IssueComment",
        "Repository",
        "User",
        "Bot",
        "Organization",
        "CheckRun",
    ):
        built.type_map[name].fields["databaseId"].type = wide
    for name in ("CheckSuite", "PullRequestReview", "PullRequestReviewComment"):
        built.type_map[name].fields["databaseId"].type = wide
    return built


@functools.lru_cache(256)
def parsed(query, strict):
    try:
        document = graphql.parse(query, no_location=True)
    except graphql.GraphQLSyntaxError as error:
        return None, [error]
    errors = graphql.validate(schema(), document, None if strict else [graphql.FieldsOnCorrectTypeRule])
    # GitHub lets one name have two types, as `state` has on Issue and PullRequest, and `gh` relies on it.
    return document, [error for error in errors if "conflicting types" not in error.message]


@dataclass
class Plan:
    document: object = None
    errors: list = field(default_factory=list)
    roots: list = field(default_factory=list)
    """Each top-level field's name and arguments."""
    parts: dict = field(default_factory=dict)
    fetches: int = 0
    nodes: int = 0

    def walk(self, selections, parent, times, variables):
        for node in selections.selections:
            if isinstance(node, graphql.FieldNode):
                self._field(node, parent, times, variables)
            elif isinstance(node, graphql.InlineFragmentNode):
                on = schema().type_map[node.type_condition.name.value] if node.type_condition else parent
                self.walk(node.selection_set, on, times, variables)
            else:
                part = self._fragment(node.name.value, variables)
                self.fetches += times * part.fetches
                self.nodes += times * part.nodes

    def _fragment(self, name, variables):
        """A named fragment is walked once, however many aliases spread it."""
        if name not in self.parts:
            named = (d for d in self.document.definitions if isinstance(d, graphql.FragmentDefinitionNode))
            fragment = next(each for each in named if each.name.value == name)
            part = self.parts[name] = Plan(self.document, self.errors, self.roots, self.parts)
            part.walk(
                fragment.selection_set, schema().type_map[fragment.type_condition.name.value], 1, variables
            )
        return self.parts[name]

    def _field(self, node, parent, times, variables):
        name = node.name.value
        if not node.selection_set or name.startswith("__"):
            return
        definition = parent.fields[name]
        args = get_argument_values(definition, node, variables)
        if parent.name in ("Query", "Mutation"):
            self.roots.append((name, args))
        if "first" in definition.args:
            self.fetches += times
            times *= self._size(node, args)
            self.nodes += times
        elif name == "nodes" and "ids" in args:
            times *= self._size(node, {"first": len(args["ids"])})
        self.walk(node.selection_set, graphql.get_named_type(definition.type), times, variables)

    def _size(self, node, args):
        name, sizes = node.name.value, [args[key] for key in ("first", "last") if args.get(key) is not None]
        inside = (getattr(child, "name", None) for child in node.selection_set.selections)
        if not sizes and any(child and child.value in ("nodes", "edges") for child in inside):
            self.refuse(
                "MISSING_PAGINATION_BOUNDARIES", f"You must provide a `first` or `last` value for `{name}`."
            )
        elif len(sizes) == 2:
            self.refuse(
                "INVALID_PAGINATION", f"Passing both `first` and `last` to `{name}` is not supported."
            )
        elif sizes and not 0 <= sizes[0] <= 100:
            self.refuse(
                "EXCESSIVE_PAGINATION", f"Requesting {sizes[0]} records on `{name}` exceeds the limit of 100."
            )
        return sizes[0] if sizes else 0

    def refuse(self, kind, message):
        self.errors.append({"type": kind, "message": message})


def make_plan(request):
    try:
        body = request.body
    except Refused as refusal:
        return Plan(errors=[{"message": refusal.message}])
    document, errors = parsed(str(body.get("query", "")), request.github.strict)
    operation = document and graphql.get_operation_ast(document, body.get("operationName"))
    if errors or not operation:
        return Plan(errors=[{"message": error.message} for error in errors] or [{"message": "No operation"}])
    variables = get_variable_values(
        schema(), operation.variable_definitions or (), body.get("variables") or {}
    )
    if isinstance(variables, list):
        return Plan(errors=[{"message": error.message} for error in variables])
    plan = Plan(document)
    request.writes = operation.operation is graphql.OperationType.MUTATION
    plan.walk(operation.selection_set, schema().get_root_type(operation.operation), 1, variables)
    if plan.nodes > MAX_NODES:
        plan.refuse("MAX_NODE_LIMIT_EXCEEDED", f"This query requests up to {plan.nodes} possible nodes.")
    return plan


def home_of(github, node_id):
    """The repository that a node id belongs to."""
    node = find_node(github, node_id.partition(":")[0])
    return getattr(node, "repo", node if hasattr(node, "full_name") else None)


def find_node(github, node_id):
    try:
        node = github.nodes.get(int(node_id.partition("_kw")[2], 16))
    except ValueError:
        return None
    return node if node and node.node_id == node_id else None


def prepare(request):
    """Plan the request, and return the names of the repositories that it is about."""
    request.writes = False
    plan = request.plan = make_plan(request)
    request.cost = max(round(plan.fetches / 100), 1)
    request.creates = any(name in CREATING for name, _ in plan.roots)
    names = []
    for name, args in plan.roots:
        if name == "repository":
            names.append(f"{args['owner']}/{args['name']}")
        given = [*args.get("ids", ()), args.get("id"), *args.get("input", {}).values()]
        homes = (home_of(request.github, value) for value in given if isinstance(value, str))
        names += [home.full_name for home in homes if home]
    return names
