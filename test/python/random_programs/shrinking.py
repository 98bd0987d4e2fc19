"""Makes a failing program smaller: first by lines, then by expressions."""

import ast

from random_programs.writer import KEEP


def _indent(line):
    return len(line) - len(line.lstrip())


def _without_statement(lines, at):
    """The lines with a statement dropped, and then with its body in its place."""
    end = at + 1
    while end < len(lines) and _indent(lines[end]) > _indent(lines[at]):
        end += 1
    is_block = end > at + 1
    if is_block or not lines[at].endswith(KEEP):
        yield lines[:at] + lines[end:]
        if at and _indent(lines[at - 1]) < _indent(lines[at]) and is_block:
            yield [*lines[:at], " " * _indent(lines[at]) + "pass", *lines[end:]]
    if is_block and _indent(lines[at]) and not lines[at].endswith(KEEP):
        yield lines[:at] + [line[4:] for line in lines[at + 1 : end]] + lines[end:]


def _operands(node):
    if isinstance(node, ast.Call) and len(node.args) in (1, 2):
        return node.args[:1]
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.UnaryOp | ast.IfExp):
        children = ast.iter_child_nodes(node)
        return [each for each in children if isinstance(each, ast.expr)]
    return []


def _with_simpler_expression(lines, at):
    """The lines with an expression replaced by one of its operands."""
    line = lines[at]
    if line.endswith(KEEP) or line.lstrip().startswith(("for", "while")):
        return
    for node in ast.walk(ast.parse("\n".join(lines))):
        if getattr(node, "lineno", None) == at + 1:
            for operand in _operands(node):
                text = ast.unparse(operand)
                text = text if text.isalnum() else f"({text})"
                simpler = line[: node.col_offset] + text + line[node.end_col_offset :]
                if len(simpler) < len(line):
                    yield [*lines[:at], simpler, *lines[at + 1 :]]


def shrink(source, still_fails):
    """The smallest program found of which `still_fails` holds."""

    def fails(lines):
        text = "\n".join(lines) + "\n"
        try:
            compile(text, "candidate", "exec")
        except SyntaxError:
            return False
        return still_fails(text)

    lines = source.splitlines()
    for candidates in (_without_statement, _with_simpler_expression, _without_statement):
        # Whole blocks go before their parts, and uses before their definitions.
        for indent in sorted(set(map(_indent, lines))):
            for at in reversed(range(len(lines))):
                while at < len(lines) and _indent(lines[at]) == indent:
                    smaller = next(filter(fails, candidates(lines, at)), None)
                    lines = smaller or lines
                    if smaller is None or candidates is _without_statement:
                        break
    return ast.unparse(ast.parse("\n".join(lines))) + "\n"
