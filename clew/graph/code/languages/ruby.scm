[(identifier) (constant) (self) (instance_variable)] @word
[(scope_resolution)] @path
[(parenthesized_statements)] @through
[(string) (integer) (float) (simple_symbol) (regex) (hash)] @literal
[(array)] @list
[(splat_argument) (hash_splat_argument) (block_argument) (pair) (forward_argument)] @spread

[(block) (do_block)] @scope
(call !receiver method: (_) @_m (#any-of? @_m "require" "require_relative")) @import

(class name: (_) @name) @class
(module name: (_) @name) @named
(superclass (_) @base)
(call !receiver method: (_) @_m arguments: (_ (_) @base) (#any-of? @_m "include" "extend" "prepend"))

(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(method_parameters (identifier) @name @parameter)
(method_parameters [(optional_parameter name: (_) @name) (keyword_parameter name: (_) @name)] @optional @parameter)
(method_parameters [(splat_parameter) (hash_splat_parameter) (forward_parameter)] @rest @parameter)
(method_parameters (_ name: (_) @name @bind !value))
(block_parameters (_) @name @bind)
(method body: (_ (call) @return .))

(assignment left: [(identifier) (left_assignment_list)] @name right: (_) @value) @bind
(assignment left: (constant) @name @constant right: (_) @value) @bind
(assignment left: (instance_variable) @name right: (_) @value) @field
(operator_assignment left: (instance_variable) @name right: (_) @value) @field

(call receiver: (_) @callee method: (_) @_m arguments: (_)? @arguments (#eq? @_m "new")) @new
(call receiver: (_)? @of method: (identifier) @name arguments: (_)? @arguments (#not-eq? @name "new")) @call
(call receiver: (identifier) @name @bare @call)
(assignment right: (identifier) @name @bare @call)
(body_statement (identifier) @name @bare @call)
(block_body (identifier) @name @bare @call)
(then (identifier) @name @bare @call)
(else (identifier) @name @bare @call)
(argument_list (identifier) @name @bare @call)
(binary (identifier) @name @bare @call)
(interpolation (identifier) @name @bare @call)
(pair value: (identifier) @name @bare @call)
(_ condition: (identifier) @name @bare @call)
