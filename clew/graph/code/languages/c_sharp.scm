[(identifier) (predefined_type) (this) (base) (implicit_parameter)] @word
[(qualified_name) (alias_qualified_name)] @path
[(parenthesized_expression) (nullable_type) (postfix_unary_expression)] @through
[(string_literal) (verbatim_string_literal) (interpolated_string_expression)] @literal.string
[(integer_literal)] @literal.int
[(boolean_literal)] @literal.bool
[(await_expression)] @await

[(block) (for_statement) (foreach_statement) (catch_clause) (using_statement)] @scope
(using_directive) @import
(namespace_declaration name: (_) @name) @module
(file_scoped_namespace_declaration name: (_) @name @rest) @module

(class_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @named
(delegate_declaration name: (_) @name) @named
(base_list [(identifier) (generic_name) (qualified_name)] @base)
(primary_constructor_base_type type: (_) @base)
(type_parameter name: (_) @name) @generic

(method_declaration returns: (_) @result name: (_) @name) @function
(method_declaration parameters: (_ . (parameter (modifier) @anywhere)) (#eq? @anywhere "this")) @function
(local_function_statement type: (_) @result name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(lambda_expression) @function
(implicit_parameter) @name @parameter
(parameter type: (_)? @type name: (_) @name "="? @optional) @parameter
(parameter_list type: (array_type type: (_) @type) name: (_) @name @rest @parameter)

(variable_declaration type: (_) @type (variable_declarator name: (_) @name) @bind)
(variable_declaration type: (_) @type (variable_declarator name: (_) @name (_) @value .) @bind)
(property_declaration type: (_) @type name: (_) @name) @bind
(class_declaration (parameter_list (parameter type: (_) @type name: (_) @name) @bind))
(record_declaration (parameter_list (parameter type: (_) @type name: (_) @name) @bind))
(foreach_statement type: (_) @type left: (_) @name @bind right: (_) @value @each)
(declaration_pattern type: (_) @type name: (_) @name) @bind
(declaration_expression type: (_) @type name: (_) @name) @bind

(invocation_expression function: (_) @callee arguments: (_) @arguments) @call
(object_creation_expression type: (_) @callee arguments: (_)? @arguments) @new
(constructor_initializer ["this" "base"] @callee (argument_list) @arguments) @new
(variable_declaration type: (_) @callee (_ (implicit_object_creation_expression (argument_list) @arguments) @new))
(member_access_expression expression: _ @of name: (_) @name) @member
(member_binding_expression name: (_) @name) @member
(element_access_expression expression: (_) @of) @index
(generic_name . (_) @of (type_argument_list) @arguments) @apply
(array_type type: (_) @type) @list
(cast_expression type: (_) @type) @cast
(as_expression right: (_) @type) @cast
(argument (_) @value .) @either
