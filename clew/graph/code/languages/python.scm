[(identifier)] @word
[(dotted_name) (member_type)] @path
[(type) (parenthesized_expression) (as_pattern_target) (list_splat_pattern) (dictionary_splat_pattern)] @through
[(decorated_definition)] @wrapper
[(pattern_list) (tuple_pattern) (list_pattern) (expression_list) (tuple)] @tuple
[(boolean_operator) (union_type)] @either
[(list) (set) (list_comprehension) (set_comprehension) (generator_expression)] @list
[(string)] @quoted
[(concatenated_string) (integer) (float) (true) (false) (comparison_operator) (not_operator)] @literal
[(dictionary) (dictionary_comprehension)] @literal.dict
[(list_splat) (dictionary_splat)] @spread
[(await)] @await

[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope
[(import_statement) (import_from_statement)] @import

(class_definition name: (_) @name) @class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(function_definition name: (_) @name return_type: (_)? @result) @function
(lambda) @function
(lambda body: (_) @return)
(return_statement (_) @return)
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)]) right: (_) @type) @alias

(parameters (identifier) @name @parameter)
(lambda_parameters (identifier) @name @parameter)
(parameters [(list_splat_pattern) (dictionary_splat_pattern)] @name @rest @parameter)
(default_parameter name: (_) @name @optional) @parameter
(typed_default_parameter name: (_) @name @optional type: (_) @type) @parameter
(typed_parameter . [(identifier) @name (list_splat_pattern) @name @rest] type: (_) @type) @parameter
(typed_parameter . (dictionary_splat_pattern) @name @rest) @parameter

(assignment
  left: (identifier) @name
  right: (call function: (_) @_f arguments: (argument_list (keyword_argument name: (_) @_k value: (_) @type)))
  (#match? @_f "TypeVar$") (#eq? @_k "bound")) @generic
(assignment left: (identifier) @name right: (call function: (_) @_f) (#match? @_f "TypeVar$")) @generic
(assignment left: (_) @name type: (_)? @type right: (_)? @value) @bind
(named_expression name: (_) @name value: (_) @value) @bind
(for_statement left: (_) @name @bind right: (_) @value @each)
(for_in_clause left: (_) @name @early right: (_) @value @each) @bind
(with_item value: (as_pattern . (_) @value @entered alias: (_) @name)) @bind
(except_clause (as_pattern . (_) @type alias: (_) @name) @bind)
(assert_statement
  . (call function: (identifier) @_f arguments: (argument_list . (identifier) @name . [(identifier) (attribute)] @type))
  @bind (#eq? @_f "isinstance"))
(elif_clause
  condition: (call function: (identifier) @_f arguments: (argument_list . (identifier) @name . (_) @type))
  consequence: (_) @narrow
  (#eq? @_f "isinstance"))
(if_statement
  condition: (call function: (identifier) @_f arguments: (argument_list . (identifier) @name . (_) @type))
  consequence: (_) @narrow
  (#eq? @_f "isinstance"))

(call function: (identifier) @_f (#eq? @_f "super")) @super
(call function: (_) @callee arguments: (_) @arguments) @call
(decorator [(identifier) (attribute)] @callee) @call
(attribute object: (_) @of attribute: (_) @name) @member
(subscript value: (_) @value subscript: (slice)) @either
(subscript value: (_) @of) @index
(generic_type . (_) @of (type_parameter) @arguments) @apply
(binary_operator operator: "|") @either
(assignment right: (assignment right: (_) @value) @either)
(conditional_expression . (_) @value (_) (_) @value .) @either
